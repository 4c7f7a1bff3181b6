#!/usr/bin/env bats
# Other definitions of the wrapped functions, in the executable or among the first libraries.

load ../helpers/base
load ../helpers/blind-spots

@test "an allocator that is preloaded before weft is a blind spot, and one after it is not" {
	compile work work.c
	for backend in by_record by_dropin; do
		$backend "${FIRST[@]}" libjemalloc.so.2 ./work
		assert_blind interposed:heap 'malloc in libjemalloc.so.2 of .*work \(pid [0-9]+\).*LD_PRELOAD'
		assert_heap_cannot_pass
		run -0 weft check --no-lock-wait
	done
	by_record "${LAST[@]}" libjemalloc.so.2 ./work
	assert_all_seen
}

@test "an earlier malloc that passes its calls on hides nothing, even once its file is gone" {
	compile work work.c
	for backend in by_record by_dropin; do
		compile forward.so pool.c -DFORWARD
		$backend "${FIRST[@]}" "$PWD/forward.so" ./work
		rm -rf forward.so "$HOME/.cache/weft"
		assert_all_seen
	done
}

@test "an earlier library's locks are a blind spot unless it passes the calls on" {
	compile work work.c
	compile locks.so own-locks.c
	compile counting.so ../counting-wrapper.c
	for backend in by_record by_dropin; do
		$backend "${FIRST[@]}" "$PWD/locks.so" ./work
		assert_blind interposed:locks 'pthread_mutex_lock in locks.so'
		run -2 weft check --no-lock-wait
		run -2 weft check --no-deadlock
	done
	by_record "${FIRST[@]}" "$PWD/counting.so" ./work
	assert_blind ''
}

@test "an executable's own operator new is a blind spot in the drop-in, and is called only by the program" {
	compile pool operator-new.cpp -DPOOL -O0 -s
	compile refill operator-new.cpp -DREFILL
	compile hidden operator-new.cpp -DREFILL -static-libstdc++ -Wl,--exclude-libs,ALL

	# Each fails unless it has counted exactly its own 1,000 calls.
	for command in 'by_dropin ./pool' 'by_dropin ./refill' 'by_dropin ./hidden'; do
		$command
		assert_blind own-allocator:heap "operator new in ${command##*/} of"
		run -2 weft check --max alloc-count=999
	done
}

@test "an exported operator new is a blind spot even once the executable is gone" {
	compile pool operator-new.cpp -DPOOL
	by_dropin ./pool
	rm -rf pool "$HOME/.cache/weft"

	assert_blind own-allocator:heap 'operator new in pool'
}

@test "an operator new that always calls malloc hides nothing" {
	for flags in '' -DCOUNT '-DCOUNT -O0' '-DCOUNT -fno-plt -no-pie' -static-libstdc++; do
		# shellcheck disable=SC2086
		compile program operator-new.cpp $flags
		by_record ./program
		assert_all_seen
	done
	compile program operator-new.cpp -DCOUNT -s
	by_record ./program
	assert_blind ''
}

@test "a breach that is seen in spite of a blind spot is still a breach" {
	compile refill operator-new.cpp -DREFILL
	by_dropin ./refill

	assert_blind own-allocator:heap
	run -1 weft check --no-alloc
}

@test "an executable's own malloc is recorded, exported or not, and is a blind spot if stripped" {
	compile stripped work.c pool.c -s
	compile hidden work.c pool.c -Wl,--version-script=<(echo '{ local: *; };')
	by_record ./stripped
	assert_blind own-allocator:heap 'the allocator in stripped is recorded, but'
	by_record ./hidden
	assert_all_seen
}

@test "a stripped executable with a copy of jemalloc under another name is a blind spot" {
	# After stripping, only the messages of jemalloc are left to recognize it by.
	echo 'const char message[] = "<jemalloc>: Error in munmap";' >message.i
	compile program work.c message.i -s
	by_record ./program

	assert_blind own-allocator:heap 'jemalloc in program of .* record an unstripped build'
}

@test "a stripped Rust global allocator is a blind spot unless it calls the system's" {
	for variant in 'plain -O' 'plain -O -Cstrip=symbols' 'count -O' count; do
		# shellcheck disable=SC2086
		/usr/bin/rustc -Awarnings --cfg $variant "$SOURCES/allocator.rs"
		by_record ./allocator
		assert_blind ''
	done
	/usr/bin/rustc -Awarnings --cfg pool -O -Cstrip=symbols "$SOURCES/allocator.rs"
	by_record ./allocator
	assert_blind own-allocator:heap "Rust's global allocator in allocator of"
}

@test "an executable's own locks and hooks are blind spots" {
	compile program work.c own-locks.c own-hooks.c -finstrument-functions
	for backend in by_record by_dropin; do
		$backend ./program
		assert_blind 'own-functions:calls own-functions:locks' ' in program of'
		run -2 weft check --max call-count=0
	done
}

@test "a direct call of __libc_malloc is a blind spot" {
	compile program work.c -DALLOCATE=__libc_malloc
	for backend in by_record by_dropin; do
		$backend ./program
		assert_blind direct-calls:heap '__libc_malloc in program of'
		assert_heap_cannot_pass
	done
}

@test "a direct call of __libc_malloc is a blind spot in an executable that exports nothing" {
	compile program work.c -DALLOCATE=__libc_malloc -no-pie -fuse-ld=bfd
	by_record ./program

	assert_blind direct-calls:heap '__libc_malloc in program of'
}

@test "a subject that is not recorded has no blind spot" {
	compile program work.c pool.c own-locks.c
	weft record --heap=off --locks=off -- ./program

	assert_blind ''
}

@test "with only some of the drop-in's libraries, no rule passes for the others' subjects" {
	declare -A rules=([pthread-wrapper]=--no-lock-wait [libc-wrapper]='--max=alloc-count=1M'
		[cyg-profile]='--max=call-count=1M')

	compile program work.c -finstrument-functions
	for loaded in "${!rules[@]}"; do
		HELPERS=$loaded by_dropin ./program
		assert_blind ''
		for helper in "${!rules[@]}"; do
			run "-$([[ $helper == "$loaded" ]] && echo 0 || echo 2)" weft check "${rules[$helper]}"
		done
	done
}

@test "no rule passes for a subject that only some processes had wrapped" {
	compile program work.c -finstrument-functions
	start_session 'weft:*'
	(with_dropin 'pthread-wrapper libc-wrapper' ./program)
	(with_dropin cyg-profile ./program)
	end_session

	assert_blind calls-partial:calls 'program'
	for rule in --no-lock-wait --no-deadlock --max=alloc-count=1M --max=call-count=1M; do
		run -2 weft check "$rule"
	done
}

@test "ordinary programs have no blind spot" {
	echo 'int main() { return 0; }' >empty.cpp
	by_record sh -c '/usr/bin/python3 -c "import ctypes, json, sqlite3, ssl" &&
		g++ -c empty.cpp && clang -c empty.cpp && perl -MPOSIX -e 1 && weft --version'

	assert_blind ''
}

@test "static programs that pidfd_spawn and pidfd_spawnp start are named as not traced" {
	compile spawner spawn-by-pidfd.c
	./spawner || skip 'glibc has pidfd_spawn only from 2.39 on'
	compile first work.c -static
	cp first second
	by_record ./spawner ./first ./second

	assert_report '.notes[] | select(.code == "not-traced").message | test("first") and test("second")'
}
