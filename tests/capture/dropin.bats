#!/usr/bin/env bats
# The four libraries as replacements for LTTng's helpers.

load ../helpers/base

CLASSIC='lttng_ust_pthread:*,lttng_ust_libc:*,lttng_ust_cyg_profile*'
ALL='pthread-wrapper libc-wrapper cyg-profile cyg-profile-fast'

setup_file() {
	start_daemon
	build classic-calls -no-pie -fno-builtin -finstrument-functions
	build hold-lock
}

# Prints the events whose ip lies in the program, in order. Addresses outside it differ from run to
# run, and the heap follows the program at a random distance. Newer lttng-ust gives ip in
# hexadecimal.
own_events() {
	babeltrace2 --no-delta weft.trace | perl -pe 's/\{ ip = \K0x\w+/hex $&/e' |
		grep -E '\{ ip = 4[0-9]{6} \}' |
		sed -E 's/^\S+ \S+ //; s/\{ cpu_id = [0-9]+ \}, //; s/(ptr = )0x[1-9A-F][0-9A-F]*/\1BLOCK/g
			s/0x7[0-9A-F]{11}/LIBC/'
}

# Prints the CTF metadata of the providers' events: their names, log levels, fields and types.
event_classes() {
	babeltrace2 -o ctf-metadata weft.trace/ust/uid/*/*/ | sed -n '/^event {/,/^};/p' |
		grep -Ev '^\s(stream_)?id = ' | tr -d '\n\t' | sed 's/event {/\n/g' | grep -E "\"($1):" | sort
}

# trace_with with_stock|with_dropin HELPERS [ARG]
trace_with() {
	rm -rf weft.trace
	start_session "$CLASSIC" ip
	("$1" "$2" "$PROGRAMS/classic-calls" "${@:3}")
	end_session
}

# compare HELPERS PROVIDERS CLASSES EVENTS: weft's helpers and LTTng's give the same event classes
# and events, and there are that many of each.
compare() {
	use_ctf_1
	trace_with with_stock "$1"
	own_events >stock.events
	event_classes "$2" >stock.classes
	trace_with with_dropin "$1"

	assert_equal "$(event_classes "$2")" "$(cat stock.classes)"
	assert_equal "$(own_events)" "$(cat stock.events)"
	assert_equal "$(wc -l <stock.classes) $(wc -l <stock.events)" "$3 $4"
}

providers_seen() {
	own_events | cut -d: -f1 | sort -u | xargs
}

@test "the events, their fields, types, log levels, ip and order are the stock helpers'" {
	compare 'pthread-wrapper libc-wrapper cyg-profile' \
		'lttng_ust_pthread|lttng_ust_libc|lttng_ust_cyg_profile' 12 29
}

@test "the fast function events are the stock helper's" {
	compare cyg-profile-fast lttng_ust_cyg_profile_fast 2 8
}

@test "weft env makes the bare names load weft's libraries, which have the stock sonames" {
	run -0 with_dropin "$ALL" cat /proc/self/maps

	for name in $ALL; do
		path=$(grep -om1 "/.*/liblttng-ust-$name\.so.*" <<<"$output")
		assert_regex "$path" /weft/
		assert_regex "$(readelf -d "$path")" "soname: \[liblttng-ust-$name\.so\.1\]"
	done
	assert_equal "$(grep -o '/.*libweft-dropin.*' <<<"$output" | sort -u | wc -l)" 1
}

@test "each library alone gives its own events, and no others" {
	for pair in pthread-wrapper:pthread libc-wrapper:libc cyg-profile:cyg_profile \
		cyg-profile-fast:cyg_profile_fast; do
		trace_with with_dropin "${pair%:*}"
		assert_equal "$(providers_seen)" "lttng_ust_${pair#*:}"
	done
}

@test "the libraries work together in any order" {
	trace_with with_dropin "$ALL"
	own_events | sort >expected
	assert_equal "$(wc -l <expected)" 37

	for order in 'cyg-profile-fast cyg-profile libc-wrapper pthread-wrapper' \
		'libc-wrapper cyg-profile-fast pthread-wrapper cyg-profile' \
		'cyg-profile pthread-wrapper cyg-profile-fast libc-wrapper'; do
		trace_with with_dropin "$order"
		assert_equal "$(own_events | sort)" "$(cat expected)"
	done
}

@test "a session started after the program gets the classic events" {
	GATED=1 in_background with_dropin "$ALL" "$PROGRAMS/classic-calls"
	wait_until test -e ready
	start_session 'lttng_ust_pthread:*,lttng_ust_libc:*' ip
	touch go
	wait "$PID"
	end_session

	assert_equal "$(own_events | wc -l)" 21
}

@test "aligned allocations that the stock helper misses are memalign events" {
	trace_with with_dropin libc-wrapper aligned

	page=$(getconf PAGESIZE)
	assert_equal "$(own_events | grep -o 'alignment = [0-9]*, size = 700[0-9]*' | xargs)" \
		"alignment = 64, size = 70016 alignment = $page, size = 70002 alignment = $page, size = 70003"
}

@test "LTTng's own locks and allocations are not recorded" {
	start_session "$CLASSIC" vtid vpid ip
	(with_dropin "$ALL" "$PROGRAMS/classic-calls")
	end_session

	run -0 babeltrace2 weft.trace
	assert_equal "${#lines[@]}" 37
}

@test "a plain 'enable-event -u -a' gives a report with stacks, once" {
	lttng create plain --output="$PWD/weft.trace"
	lttng enable-event -u -a
	lttng start
	(with_dropin "$ALL" "$PROGRAMS/hold-lock")
	lttng destroy

	assert_report '.complete and (.locks | map([.name, .waits, threads[0].stack[1].function]))
		== [["the_lock", 1, "main"]]'
}

@test "a wait is emitted by the thread that waits, so its contexts are that thread's" {
	start_session 'weft:*' vtid
	(with_dropin pthread-wrapper "$PROGRAMS/hold-lock")
	end_session

	run -0 babeltrace2 weft.trace
	waiter=$(report '.locks[0].waiters[0].threads[0].tid')
	holder=$(report 'holder.threads[0].tid')
	assert_line --regexp "weft:lock_wait: .* vtid = $waiter .* tid = $waiter, .* holder = $holder,"
	assert_line --regexp "weft:lock_wait_end: .* vtid = $waiter "
}

@test "recording can stop and start again, and the report says that it paused" {
	GATED=1 in_background with_dropin pthread-wrapper "$PROGRAMS/hold-lock" 3
	wait_until test -e ready
	start_session 'weft:*'
	await_drain "$PID"
	lttng stop "$SESSION"
	await_drain "$PID"
	lttng start "$SESSION"
	touch go
	wait "$PID"
	end_session

	assert_report '.locks[0].waits == 3 and (.notes | any(.code == "paused"))'
}

@test "the stock helper beside ours gets one warning" {
	stock=$(gcc -print-file-name=liblttng-ust-libc-wrapper.so)
	eval "$(weft env)"

	run -0 env LD_PRELOAD="liblttng-ust-pthread-wrapper.so liblttng-ust-cyg-profile.so $stock" true

	assert_equal "${#lines[@]}" 1
	assert_output --partial "$stock is loaded beside weft's libraries"
}
