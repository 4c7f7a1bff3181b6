#!/usr/bin/env bats
# Libraries whose calls bypass the wrappers, because of their own scope, namespace or definitions.

load ../helpers/base
load ../helpers/blind-spots

setup_file() {
	start_daemon
	mkdir -p "$PROGRAMS"
	export HOST=$PROGRAMS/host NAMESPACE_HOST=$PROGRAMS/namespace-host WORK=$PROGRAMS/work.so
	compile "$HOST" host.c
	compile "$NAMESPACE_HOST" host.c -DNAMESPACES
	compile "$WORK" work.c -Wl,-z,lazy
}

@test "an ordinary plugin is no blind spot, in C or in C++" {
	compile cxx.so operator-new.cpp
	compile counting.so operator-new.cpp -DCOUNT -fvisibility=hidden -Wl,-Bsymbolic
	for plugin in "$WORK" "$PWD/cxx.so" "$PWD/counting.so"; do
		by_record "$HOST" "open=$plugin"
		assert_all_seen
	done
	by_dropin "$HOST" "open=$WORK" close
	assert_all_seen
}

@test "a plugin with RTLD_DEEPBIND is a blind spot, even once it is unloaded and its file is gone" {
	for backend in by_record by_dropin; do
		cp "$WORK" plugin.so
		$backend "$HOST" thread "deep=$PWD/plugin.so" close
		rm -rf plugin.so "$HOME/.cache/weft"
		assert_blind 'own-scope:heap own-scope:locks' 'in plugin.so of .*RTLD_DEEPBIND'
		run -2 weft check --max alloc-count=999
		run -2 weft check --no-lock-wait
	done
}

@test "a deep-bound plugin is found before a SIGKILL, and at the address of an unloaded one" {
	run -137 by_record "$HOST" thread "open=$WORK" close "deep=$WORK" kill

	assert_blind 'own-scope:heap own-scope:locks' 'in work.so of'
}

@test "a deep-bound plugin is found in the place of a library that a constructor loaded before the drop-in started" {
	compile early.so early.c "-DEARLY=\"$WORK\""
	compile host host.c -Wl,--no-as-needed "$PWD/early.so"
	cp "$WORK" plugin.so

	by_dropin ./host unload-early "deep=$PWD/plugin.so"

	assert_blind 'own-scope:heap own-scope:locks' 'in plugin.so of'
}

@test "a deep-bound plugin's call hooks are a blind spot too, even without start-up files" {
	compile plugin.so work.c -finstrument-functions -nostartfiles
	by_record "$HOST" "deep=$PWD/plugin.so"

	assert_blind 'own-scope:calls own-scope:heap own-scope:locks' 'in plugin.so of'
}

@test "a plugin that is loaded over and over is one finding" {
	local steps=()

	for _ in {1..1100}; do
		steps+=("deep=$WORK" close)
	done
	by_record "$HOST" "${steps[@]}"

	assert_report '[.notes[] | select(.loss)] == []'
	assert_equal "$(babeltrace2 weft.trace | grep weft:bypass | grep '"scope"' | grep -o ' id = [0-9]*' | sort -u | wc -l)" 2
}

@test "a forked child has the blind spots of the libraries that it still has" {
	child=$(by_record "$HOST" "deep=$WORK" fork)
	run -2 weft check --pid="$child" --no-lock-wait

	child=$(by_record "$HOST" "deep=$WORK" close fork)
	run -0 weft check --pid="$child" --no-lock-wait
}

@test "a later piece of a trace has the blind spot too" {
	create_session 'weft:*'
	in_background with_dropin libc-wrapper "$HOST" "deep=$WORK" pause
	wait_until grep -q work.so "/proc/$PID/maps"
	lttng start "$SESSION"
	await_drain "$PID"
	lttng rotate "$SESSION"
	rm -r weft.trace/archives/*
	lttng regenerate statedump -s "$SESSION"
	await_drain "$PID"
	end_session

	assert_blind own-scope:heap 'in work.so of'
}

@test "a library in a namespace of its own is a blind spot for every subject" {
	by_record "$NAMESPACE_HOST" "apart=$WORK" close
	assert_blind own-namespace:locks,heap,calls 'dlmopen'
	run -2 weft check --no-lock-wait
	! glibc_lists_namespaces || assert_blind own-namespace:locks,heap,calls 'work.so of'

	run -137 by_record "$NAMESPACE_HOST" thread "apart=$WORK" kill
	assert_blind own-namespace:locks,heap,calls 'dlmopen in namespace-host of'

	by_dropin "$NAMESPACE_HOST" "apart=$WORK" close
	assert_blind own-namespace:locks,heap,calls 'dlmopen in namespace-host of'
}

glibc_lists_namespaces() {
	[[ $(getconf GNU_LIBC_VERSION) != 'glibc 2.34' ]]
}

@test "a program that could call dlmopen and does not has no blind spot" {
	glibc_lists_namespaces || skip 'glibc 2.34 does not tell whether dlmopen was called'
	for backend in by_record by_dropin; do
		$backend "$NAMESPACE_HOST" "open=$WORK"
		assert_all_seen
	done
}

@test "a plugin's own malloc is a blind spot if the plugin is bound to it" {
	compile symbolic.so work.c pool.c -Wl,-Bsymbolic-functions -s
	compile hidden.so work.c pool.c -Wl,--version-script=<(echo '{ global: control_loop; local: *; };')
	for plugin in symbolic hidden; do
		by_record "$HOST" "open=$PWD/$plugin.so" close
		assert_blind own-allocator:heap "malloc in $plugin.so of"
	done

	compile plain.so work.c pool.c
	by_record "$HOST" "open=$PWD/plain.so"
	assert_all_seen
}

@test "a plugin's own operator new is a blind spot if the plugin is bound to it" {
	echo '{ global: control_loop; local: *; };' >only-the-loop
	compile exported.so operator-new.cpp -DPOOL
	compile hidden.so operator-new.cpp -DREFILL -Wl,--version-script=only-the-loop
	compile stripped.so operator-new.cpp -DPOOL -Wl,--version-script=only-the-loop -s
	for plugin in exported hidden stripped; do
		by_record "$HOST" "open=$PWD/$plugin.so"
		assert_blind own-allocator:heap "operator new in $plugin.so of"
	done

	# With the C++ library loaded first, the plugin is bound to that one's.
	by_record "${LAST[@]}" libstdc++.so.6 "$HOST" "open=$PWD/exported.so"
	assert_all_seen
}

@test "a library that supplies the next allocator is a blind spot only if it calls that directly" {
	compile both.so work.c pool.c -Wl,-Bsymbolic
	by_record "${LAST[@]}" "$PWD/both.so" "$HOST" "open=$PWD/both.so"
	assert_blind own-allocator:heap 'malloc in both.so of'

	compile pool.so pool.c -Wl,-Bsymbolic
	by_record "${LAST[@]}" "$PWD/pool.so" "$HOST" "open=$WORK"
	assert_all_seen
}

@test "a library that supplies the program's operator new from a pool is a blind spot" {
	compile pool.so operator-new.cpp -DPOOL
	compile program operator-new.cpp
	by_record "${LAST[@]}" "$PWD/pool.so" ./program

	assert_blind own-allocator:heap 'operator new in pool.so of'
}

@test "a plugin's own locks are a blind spot" {
	compile plugin.so work.c own-locks.c -Wl,-Bsymbolic
	by_record "$HOST" "open=$PWD/plugin.so"

	assert_blind own-functions:locks 'pthread_mutex_lock in plugin.so of'
}
