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
	assert_report '[.heap.stacks[] | [.allocations, .bytes]] == [[100, 7000100]]
		and .heap.unknown_frees == 0 and .heap.live_bytes == 0'
	assert_report '.threads == 1 and (.thread_time.pools | length) == 1 and .locks == [] and .waits == []'
	run -0 weft replay --no-heap
	refute_output --regexp 'shop-ust|lttng-ust-sock'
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

	assert_spans "$REQUEST" '(has_note("recording-failed") | not)
		and (request | .count == 102 and by_id(1121).parts[0].object == "log_lock")'
}

@test "the report says so if a process dies in the middle of a tracepoint" {
	run -0 record_shop die_in_event
	assert_output --partial 'died in the middle of a tracepoint'
	assert_missing recording-failed 'died in the middle of a tracepoint'

	rm -r weft.trace
	# shellcheck disable=SC2016
	record_in_background sh --events=shop --flight-recorder -- -c '"$0" die_in_event; exec "$0" gate' "$SHOP"
	wait_until test -e ready
	weft snapshot || true
	touch go
	wait "$RECORDER"
	assert_missing recording-failed 'died in the middle of a tracepoint'
}

@test "--max-size also limits the application's events" {
	record_shop --max-size=1MiB steady

	(($(du -sk weft.trace | cut -f1) <= 1024))
	assert_spans "$REQUEST" 'request.count > 0 and request.count < 60000 and (has_note("recording-failed") | not)'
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
		run -2 weft record --events="$pattern" -- true
		assert_output --partial "would cover weft's or LTTng's own events"
	done
	for pattern in '' 'shop:a,' 'shop: a'; do
		run -2 weft record --events="$pattern" -- true
		assert_output --partial '--events takes names'
	done
	run -2 weft record --events=shop --rotate-time=200ms -- true
	assert_output --partial 'at least 1s'
}
