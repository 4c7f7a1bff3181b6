#!/usr/bin/env bats
# Allocators inside the executable, and pools that the user names, are recorded through patches.

load ../helpers/heap
load ../helpers/blind-spots

POOLS=(--alloc-fn=pool_alloc:arg2 --free-fn=pool_free:arg2 --alloc-fn=node_get:32 --free-fn=node_put:arg1)

setup_file() {
	start_daemon
	build pools
}

assert_own_heap() {
	assert_equal "$(sizes family)" '1001 1002 1003 1004 1005'
	assert_equal "$(figures family live_blocks) $(figures leak allocations live_bytes)" '0 10 20000'
	assert_report '.complete and .heap.unknown_frees == 0 and .patches.skipped == []
		and all(.patches.patched[]; .purpose == "heap")'
}

# assert_estimate FUNCTION COUNT: sampled allocations are counted neither twice nor by half.
assert_estimate() {
	assert_report "[.heap.stacks[] | select(.stack[0].function == \"$1\").allocations] | add
		| . > 0.8 * $2 and . < 1.2 * $2"
}

@test "static jemalloc and tcmalloc are recorded, and each call counts once" {
	for library in jemalloc_pic tcmalloc_minimal; do
		build own-heap "-l:lib$library.a" -lstdc++ -lm
		weft record --heap=exact -- "$PROGRAMS/own-heap"
		assert_own_heap
	done
	run -0 weft report patches
	assert_line --regexp 'malloc: an allocator'
}

@test "a program's own malloc counts once when its functions call each other, also when sampled" {
	gcc -O0 -g -c -Dmain=unused_main "$TESTS/programs/harmless/own_malloc.c"
	build own-heap own_malloc.o
	weft record --heap=exact -- "$PROGRAMS/own-heap"
	assert_own_heap

	weft record --heap=sample:64k -- "$PROGRAMS/own-heap" churn
	assert_estimate churn 1000000
}

@test "a program's own operator new is recorded, and not the memory that refills it" {
	for flags in -DPOOL -DREFILL '-DREFILL -static-libstdc++ -Wl,--exclude-libs,ALL'; do
		# shellcheck disable=SC2086
		compile program operator-new.cpp -O0 $flags
		weft record --heap=exact -- ./program
		assert_blind ''
		assert_report '[.heap.stacks[] | select(own.module // "" | endswith("/program"))
			| select(.largest != 72704 and .largest != 73728) | [.allocations, .bytes, .live_blocks]] == [[1000, 4000, 0]]'
	done
}

@test "Rust's global allocator is recorded" {
	/usr/bin/rustc -Awarnings --cfg pool -O "$SOURCES/allocator.rs"
	weft record --heap=exact -- ./allocator

	assert_blind ''
	assert_equal "$(figures allocator::main allocations bytes live_blocks)" '1000 16000 0'
}

@test "a named pool's blocks count in place of the memory that they are cut from" {
	weft record --heap=exact "${POOLS[@]}" -- "$PROGRAMS/pools"

	assert_equal "$(figures take_sized allocations bytes live_bytes)" '1000 48000 4800'
	assert_equal "$(figures take_fixed allocations bytes live_bytes)" '1000 32000 3200'
	assert_report '.complete and .heap.live_bytes == 8000 and .heap.bytes == 80000'

	weft record --heap=sample:16k "${POOLS[@]}" -- "$PROGRAMS/pools" many
	assert_estimate take_fixed 1000000
}

@test "an allocator's function that was inlined, or may have been, is a blind spot" {
	gcc -O2 -g -pthread "$TESTS/programs/harmless/own_malloc.c" -o program
	weft record -- ./program

	assert_blind own-allocator:heap 'malloc in program .* inlined it: main own_malloc.c'
	run -2 weft check --max live-bytes=1M

	strip program
	rm -rf "$HOME/.cache/weft"
	weft record -- ./program
	assert_blind own-allocator:heap 'is recorded, but .* build with -g'
	run -1 weft check --max alloc-count=999
}

@test "an ordinary program is not patched" {
	weft record -- "$PROGRAMS/pools"
	assert_report '.patches == null and .complete'
}

@test "a pool's function needs its argument, and must exist" {
	for flag in --alloc-fn=pool_alloc --alloc-fn=Pool::get --alloc-fn=f:arg7 '--alloc-fn=f:arg1*' \
		--alloc-fn=f:0 --alloc-fn=f:2M; do
		run -2 weft record "$flag" -- true
		assert_output --partial 'takes FUNCTION:SIZE'
	done
	run -2 weft record --alloc-fn=f:arg1 --free-fn=g:8 -- true
	assert_output --partial 'takes FUNCTION:BLOCK'
	run -2 weft record --free-fn=g:arg1 -- true
	assert_output --partial 'needs --alloc-fn'
	run -125 weft record --alloc-fn=pool_aloc:arg2 -- "$PROGRAMS/pools"
	assert_output --partial 'did you mean pool_alloc'
}
