#!/usr/bin/env bats
# The timeline, as Perfetto's own trace processor reads it.

load ../helpers/base
load ../helpers/perfetto
load ../helpers/timeline

setup_file() {
	start_daemon
	build_timeline
}

setup() {
	need_perfetto
	enter_test
}

WAITS="select 'waits', count(*), sum(dur) from slice where category = 'lock-wait'"
OTHER_WAITS="select 'other waits', count(*), total(dur) from slice where category = 'wait'"
ARROWS="select 'arrow', a.thread, a.name, b.thread, b.name, a.pid = b.pid from flow
	join placed a on a.id = slice_out join placed b on b.id = slice_in"

# assert_waits_add_up [OPTION...]: the answer to $WAITS has the totals of the report.
assert_waits_add_up() {
	assert_line "$(weft report --json "$@" |
		jq -r '"waits|\([.locks[].waits] | add)|\([.locks[].wait_ns] | add)"')"
}

@test "calls, waits, holds, the heap and an arrow are there, with the report's totals" {
	record_timeline compact spike
	timeline

	query "$WAITS" "$ARROWS" \
		"select thread, depth, category, name from placed where thread = 'reader'" \
		"select 'calls', count(*) from slice where category = 'call'" \
		"select track.name, slice.name, extract_arg(arg_set_id, 'debug.stack') from slice
			join track on track.id = track_id where category = 'hold'" \
		"select 'held by', extract_arg(arg_set_id, 'debug.holder_stack') from slice
			where category = 'lock-wait'" \
		"select 'unlock ends the hold', hold.ts + hold.dur = unlock.ts from slice hold, slice unlock
			where hold.category = 'hold' and unlock.name = 'unlock cache_lock'" \
		"select name, unit, max(value) from counter join process_counter_track track
			on track.id = track_id group by name"

	assert_waits_add_up
	assert_line "arrow|timeline|unlock cache_lock|reader|resume after cache_lock|1"
	assert_line "reader|2|call|look_up"
	assert_line "reader|3|lock-wait|wait for cache_lock"
	assert_line "calls|$(report '[.calls.functions[].calls] | add')"
	assert_line --partial "holds of cache_lock|compact|compact $(location_of timeline.c holds) < "
	assert_line --partial "held by|compact $(location_of timeline.c holds) < "
	assert_line "unlock ends the hold|1"
	assert_line "heap|bytes|$(report .heap.peak_bytes)"
}

@test "every kind of lock and wait adds up to the report" {
	build primitives
	build waits
	# shellcheck disable=SC2016
	weft record -- sh -c '"$0/primitives" two_readers writing spinning time_outs shared &&
		"$0/waits" post broadcast arrive_last time_outs' "$PROGRAMS"
	timeline

	query "$WAITS" "$OTHER_WAITS" \
		"select distinct 'kind', extract_arg(arg_set_id, 'debug.kind') from slice" \
		"select distinct 'timed out' from args where key = 'debug.timed_out'" \
		"select distinct 'nested hold' from slice where category = 'hold' and depth"

	assert_waits_add_up
	assert_line "$(report '"other waits|\([.waits[].waits] | add)|\([.waits[].wait_ns] | add)"')"
	for kind in mutex rwlock spinlock semaphore condition barrier; do
		assert_line "kind|$kind"
	done
	assert_line "timed out"
	refute_line "nested hold"
}

@test "an arrow crosses from one process to another" {
	record_timeline share
	timeline

	query "$WAITS" "$ARROWS" "select parent.name, 'waits' from slice join slice parent
		on parent.id = slice.parent_id where slice.category = 'lock-wait'"

	assert_waits_add_up
	assert_line --regexp '^arrow\|timeline\|unlock mutex initialized in share .*\|0$'
	assert_line "look_up|waits"
}

@test "a window cuts the slices, and a minimum duration drops the short ones" {
	record_timeline compact many_calls
	began=$(weft replay --no-heap | awk '/wait for cache_lock/ { printf "%.0f", $1 * 1e6 }')
	window=(--from="$((began + 5000))us" --to="$((began + 25000))us")

	timeline "${window[@]}"
	query "$WAITS" "select 'span', end_ts - start_ts from trace_bounds" \
		"select name, dur from slice where category in ('call', 'hold')" \
		"select 'arrows', count(*) from flow"
	assert_waits_add_up "${window[@]}"
	assert_line "waits|1|20000000"
	assert_line "span|20000000"
	assert_line "main|20000000"
	assert_line "look_up|20000000"
	assert_line "arrows|0"
	refute_output --partial prepare

	timeline --min-duration=25ms
	query "$WAITS" "select 'short', count(*) from slice
		where dur < 25e6 and category in ('call', 'wait', 'hold')" \
		"select name from slice where name = 'look_up'"
	assert_waits_add_up
	assert_line "short|0"
	assert_line look_up
}

@test "recursion beyond Perfetto's depth is cut, and that is reported" {
	record_timeline recurse

	run -0 timeline

	assert_output "weft: 99752 calls were left out: Perfetto cannot show more than 250 levels"
	query "select count(*), max(depth) from slice where category = 'call'"
	assert_output "250|249"
}

@test "a killed program's wait and hold are there, and its thread's odd name stays text" {
	run -137 record_timeline odd_name die
	timeline

	query "$WAITS" "select category, 'unfinished' from slice
		where extract_arg(arg_set_id, 'debug.unfinished')" "select name from thread"

	assert_waits_add_up
	assert_line "lock-wait|unfinished"
	assert_line "hold|unfinished"
	assert_line '\x1b[2J�\x0a'
}

@test "a classic trace has a timeline, with its contexts or without" {
	build hold-lock
	for contexts in 'vpid vtid ip' ''; do
		rm -rf weft.trace
		# shellcheck disable=SC2086
		start_session 'lttng_ust_pthread:*,lttng_ust_statedump:*' $contexts
		(with_stock pthread-wrapper "$PROGRAMS/hold-lock" 2)
		end_session
		timeline

		query "$WAITS" "select distinct name from slice where category = 'lock-wait'"

		assert_waits_add_up
		assert_line "wait for the_lock"
	done
}

@test "calls that were recorded as totals are said to be missing" {
	weft record -- "$PROGRAMS/timeline" compact

	run -0 timeline

	assert_output --partial "the timeline has no calls, since only their totals were recorded; record with --calls=trace"
}
