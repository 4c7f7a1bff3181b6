#!/usr/bin/env bats
# A service's growth, and the live heap in snapshots and chunks that lack most allocations.

load ../helpers/heap

export GROWTH=$PROGRAMS/growth

# within FOLDER COMMAND...: runs it there, with its output in ./steps. It belongs in a subshell.
within() {
	cd "$1" && "${@:2}" >>steps
}

# Three recordings run at once, each in a folder of its own.
setup_file() {
	local pids=() pid finished

	start_daemon
	build growth
	cd "$BATS_FILE_TMPDIR" || return
	mkdir flight chunks dropin
	in_background within flight weft record --heap=exact --flight-recorder=2MiB "$GROWTH"
	pids+=("$PID")
	in_background within chunks weft record --heap=exact --rotate-time=700ms "$GROWTH"
	pids+=("$PID")
	in_background within dropin with_dropin 'pthread-wrapper libc-wrapper' "$GROWTH"
	wait_until test -e dropin/grown -a -e flight/grown
	in_background within dropin weft record -p "$PID" --heap=exact --rotate-time=1s
	pids+=("$PID")
	ask flight/flood flight/flooded
	weft snapshot -i flight/weft.trace >before-reload
	ask flight/reload flight/reloaded
	weft snapshot -i flight/weft.trace >after-reload
	ask chunks/reload chunks/reloaded
	# A program that ends during a rotation may leave the last chunk empty, so it is stopped just
	# after a chunk has arrived. There are at least two by then.
	finished=$(compgen -G 'dropin/weft.trace/archives/*' | wc -l)
	wait_until compgen -G "dropin/weft.trace/archives/*-$((finished > 1 ? finished : 1))"
	touch {flight,chunks,dropin}/stop
	for pid in "${pids[@]}"; do
		assert_exits "$pid" 0
	done
}

teardown_file() {
	touch "$BATS_FILE_TMPDIR"/{flight,chunks,dropin}/stop
	stop_daemon
}

use_snapshot() {
	ln -sfn "$BATS_FILE_TMPDIR/$(<"$BATS_FILE_TMPDIR/$1")" weft.trace
}

# use_chunk RECORDING INDEX: a negative index counts from the newest.
use_chunk() {
	local all

	mapfile -t all < <(find "$BATS_FILE_TMPDIR/$1/weft.trace/archives" -mindepth 1 -maxdepth 1 | sort -V)
	ln -sfn "${all[$2]}" weft.trace
}

# assert_rate FUNCTION KIB: the function's live bytes grow by about that much in a second.
assert_rate() {
	assert_report ".heap.growing[] | select(.stack[0].function == \"$1\").bytes_per_hour / 3600 / 1024 / $2
		| . > 0.6 and . < 1.6"
}

@test "a snapshot has the live heap by stack, although the allocations are gone" {
	use_snapshot before-reload
	assert_equal "$(figures fill_cache allocations live_blocks live_bytes)" "0 3072 $((3 << 20))"
	assert_equal "$(figures load_settings allocations live_bytes peak_bytes)" "0 $((5 << 20)) $((5 << 20))"
	assert_report '.complete and .heap.earlier_bytes >= 8 * 1048576 and (has_note("heap-began-late") | not)'
}

@test "an old block that is freed within a snapshot counts for its peak, but is not live" {
	use_snapshot after-reload
	assert_equal "$(figures load_settings allocations live_blocks live_bytes)" "0 1 $((1 << 20))"
	assert_report '.heap.peak_bytes >= 11 * 1048576'
}

@test "stacks that keep growing are ranked by rate, apart from those that rose once" {
	use_snapshot before-reload
	assert_equal "$(report '[.heap.growing[].stack[0].function] | join(" ")')" 'leak_session append_log'
	assert_equal "$(report '[.heap.settled[].stack[0].function] | join(" ")')" 'load_settings fill_cache'
	assert_rate leak_session 1024
	assert_rate append_log 128
	assert_report 'all(.heap.growing[]; .lacks_start | not)'

	run -0 weft report heap
	assert_output --regexp 'STILL GROWING[^A-Z]*MiB +leak_session .*iB a second, for the last .*ROSE ONCE AND STAYED'
	run -0 weft report
	assert_output --regexp 'the heap keeps growing, by .*allocated +leak_session'
}

@test "each chunk has the live heap, and several chunks count no block twice" {
	steps=$(<"$BATS_FILE_TMPDIR/chunks/steps")
	for index in 2 -2 -1; do
		use_chunk chunks $index
		assert_equal "$(figures fill_cache allocations live_bytes)" "0 $((3 << 20))"
	done
	assert_equal "$(figures leak_session live_blocks)" "$steps"
	assert_equal "$(figures append_log live_blocks live_bytes)" "1 $((steps << 15))"
	assert_equal "$(figures load_settings live_bytes)" $((1 << 20))

	ln -sfn "$BATS_FILE_TMPDIR/chunks/weft.trace" weft.trace
	assert_equal "$(figures leak_session allocations live_blocks)" "$steps $steps"
	assert_equal "$(figures fill_cache live_bytes peak_bytes)" "$((3 << 20)) $((3 << 20))"
	assert_report '.heap.earlier_bytes == 0'
}

@test "a drop-in's chunk has what was allocated since the recording began, and says what it lacks" {
	ln -s "$BATS_FILE_TMPDIR/dropin/weft.trace" weft.trace
	leaked=$(figures leak_session allocations)
	assert_report 'all(.heap.growing[]; .lacks_start)'
	run -0 weft report heap
	assert_output --partial 'a cache that only replaces its entries also seems to grow'

	use_chunk dropin -1
	assert [ "$(figures leak_session allocations)" -lt "$leaked" ]
	assert_equal "$(figures leak_session live_blocks)" "$leaked"
	assert_equal "$(figures fill_cache live_bytes)" 0
}
