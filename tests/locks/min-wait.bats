#!/usr/bin/env bats
# --min-wait, and the notice that suggests it. The limit is so high that the brief waits stay under
# it on a busy machine. The unit test of the summarizer compares the figures exactly.

load ../helpers/record
load ../helpers/locks

LIMIT=--min-wait=200ms

setup_file() {
	start_daemon
	build short-waits
	export TRACE=$BATS_FILE_TMPDIR/summed
	weft record "$LIMIT" -o "$TRACE" -- "$PROGRAMS/short-waits" many_waits one_long_wait holds_in_long_wait
}

@test "short waits keep their count, their waiter and their holder, but not their events" {
	read_report -i "$TRACE"

	expect '[.complete, has_note("min-wait")]' '[true, true]'
	expect 'lock("busy_lock") | [.waits, waited_in, held_by, .p99_ns > 0, .longest_ns >= .p99_ns]' \
		'[500, ["wait_often"], ["hold_until_awaited"], true, true]'
	expect 'wait("is_held") | held_by' '["hold_until_awaited"]'
	run -0 babeltrace2 "$TRACE"
	(($(grep -c 'weft:lock_wait_end:' <<<"$output") < 30))
	(($(grep -oP 'weft:lock_block:.* size = \K\d+' <<<"$output" | jq -s add) < 2000))
}

@test "a long wait keeps its events, and is blamed on the short holds within it too" {
	read_report -i "$TRACE"

	expect 'lock("slow_lock") | [.waits, held_by, blamed >= 250e6]' '[1, ["one_long_wait"], true]'
	expect 'lock("spun_lock") | [.waits, (held_by | index("hold_briefly") != null)]' '[1, true]'
	run -0 weft replay --no-calls -i "$TRACE"
	assert_output --regexp 'slow_lock'
	assert_output --partial 'summed up'
}

@test "the threads' time, the selection and the gate have the summed waits" {
	read_report -i "$TRACE" --thread=waiter

	expect '.locks | map([.name, .waits])' '[["busy_lock", 500]]'
	expect '[.thread_time.pools[].stacks[] | select(.object == "busy_lock").waits] | add > 0' true
	run -1 weft check -i "$TRACE" --under=wait_often --no-lock-wait
	run -1 weft check -i "$TRACE" --under=wait_often --no-block
	run -0 weft check -i "$TRACE" --under=wait_often --max lock-wait-count=500
	run -1 weft check -i "$TRACE" --under=wait_often --max lock-wait-count=499
}

@test "a baseline without the flag has the same waits" {
	weft record -o plain -- "$PROGRAMS/short-waits" many_waits

	run -0 weft diff --json --under=wait_often plain "$TRACE"

	assert_equal "$(jq -c '.metrics["lock-wait-count"].total | [.before, .after]' <<<"$output")" '[500,500]'
}

@test "a snapshot has the sums so far, and a wait that is still open" {
	record_in_background "$PROGRAMS/short-waits" "$LIMIT" --flight-recorder -- many_waits hang
	wait_until test -e ready
	weft snapshot
	touch go
	assert_recorder_exits 0

	read_report
	expect 'lock("busy_lock").waits' 500
	expect 'lock("slow_lock") | [.unfinished_waits, held_by, blamed >= 250e6]' '[1, ["hang"], true]'
}

@test "a trace that short holds make grow fast says so once, and names the flag" {
	record_in_background "$PROGRAMS/short-waits" -- holds_until_told
	wait_until grep -q growing messages
	touch go
	assert_recorder_exits 0

	run -0 grep growing messages
	assert_output --regexp '^weft: the trace is growing by [0-9.]+ [MG]iB/s, mostly from short waits; --min-wait=100us would sum them up$'
}

@test "a limit that makes no sense is refused" {
	run -2 weft record --min-wait=soon -- true
	assert_output --partial "--min-wait"
	run -2 weft record --min-wait=2s -- true
	assert_output --partial "at most 1s"
	run -2 weft record --min-wait=1ms --locks=off -- true
	assert_output --partial "--locks=off"
}
