#!/usr/bin/env bats
# weft record --events.

load ../helpers/spans

setup_file() {
	start_daemon
	build_shop
}

@test "the program's tracepoints are not among its allocations, waits or threads" {
	record_shop --events='lttng_ust_tracef:*' --heap=exact --locks=all logging

	assert_report '.complete and (.spans.events | map({(.name): .count}) | add) ==
		{"shop:begin": 100, "shop:end": 100, "lttng_ust_tracef:event": 100}'
	# The code that LTTng's headers put in the program calls dlopen() before main().
	assert_report '[.heap.stacks[] | select(any(.stack[]; .function == "main")) | [.allocations, .bytes]]
		== [[100, 7000100]] and .heap.unknown_frees == 0 and .heap.live_bytes == 0
		and none(.heap.stacks[].stack[]; .module // "" | test("liblttng-ust"))'
	assert_report '.threads == 1 and .thread_time.threads == 1 and .locks == [] and .waits == []'
}

@test "each descendant's events are recorded from its first, and no other process's" {
	in_background "$SHOP" gate unpaired
	wait_until test -e ready
	# shellcheck disable=SC2016
	weft record --events=shop -- sh -c 'touch go; for i in $(seq 20); do "$0" logging; done' "$SHOP"
	assert_exits "$PID" 0

	assert_spans "$REQUEST" 'request.count == 2000 and (has_note("span-unpaired") | not)'
}

@test "a flight recorder's snapshot has the spans" {
	record_in_background "$SHOP" --events='shop:*' --flight-recorder -- log_stall gate
	wait_until test -e ready
	weft snapshot
	touch go
	assert_recorder_exits 0

	assert_spans "$REQUEST" 'request | .count == 102 and by_id(1121).parts[0].object == "log_lock"'
}

@test "--events works with -p and with --session" {
	in_background with_dropin pthread-wrapper "$SHOP" gate logging
	wait_until test -e ready
	as_recorder weft record --events='shop:*' -p "$PID" 2>messages
	wait_until grep -q recording messages
	touch go
	assert_recorder_exits 0
	assert_spans "$REQUEST" 'request.count == 100'

	rm -r weft.trace
	create_session 'weft:*'
	record_shop --session="$SESSION" logging
	end_session
	assert_spans "$REQUEST" 'request.count == 100'
}

@test "a pattern that cannot work is refused" {
	for pattern in '*' 'weft:*' 'lttng*' lttng_ust_libc:malloc; do
		run -125 weft record --events="$pattern" -- true
		assert_output --partial "would cover weft's or LTTng's own events"
	done
	for pattern in '' 'shop:a,' 'shop: a'; do
		run -125 weft record --events="$pattern" -- true
		assert_output --partial '--events takes names'
	done
	run -125 weft record --events=shop --rotate-time=200ms -- true
	assert_output --partial 'at least 1s'
}
