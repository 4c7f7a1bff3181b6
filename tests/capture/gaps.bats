#!/usr/bin/env bats
# A session of the user's own may take only a part of what the drop-in emits. The report says so.

load ../helpers/record

setup_file() {
	start_daemon
	build hold-lock
	build short-lived
	build service
}

# record_filtered FILTER: records one wait of at least 50 ms, in a session that filters weft's
# events.
record_filtered() {
	SESSION=filtered-$$
	lttng create "$SESSION" --output="$PWD/weft.trace" >/dev/null
	lttng enable-event -u -s "$SESSION" 'weft:*' --filter "$1" >/dev/null
	lttng start "$SESSION" >/dev/null
	(with_dropin pthread-wrapper "$PROGRAMS/hold-lock")
	end_session
}

assert_filter_is_blamed() {
	assert_missing "$1" filter
	run -2 weft check --max lock-wait=1000s
}

@test "a filter that takes everything leaves a whole trace" {
	record_filtered 'pid > 0'

	assert_waits 1
}

@test "a filter that drops the epochs is named as the likely cause" {
	record_filtered 'lock_kind == 0'

	assert_filter_is_blamed events-not-enabled
}

@test "a filter that drops only the waits is named as the likely cause" {
	# The drain numbers its events. Those that the waiting threads emit have no number.
	record_filtered 'sequence > 0 || tid == 0'

	assert_filter_is_blamed events-missing
}

@test "a filter on the name of the thread is named as the likely cause" {
	# shellcheck disable=SC2016
	record_filtered '$ctx.procname == "hold-lock"'

	assert_report '(.complete | not) and any(.notes[]; .message | contains("filter"))'
	run -2 weft check --max lock-wait=1000s
}

@test "a child that is killed before its first epoch gets one note, with its pid" {
	# With another CPU, the drain would usually have begun an epoch.
	on_one_cpu
	trace_dropin 'pthread-wrapper libc-wrapper' "$PROGRAMS/short-lived" >children

	# A child that got as far as an epoch only lacks an end.
	assert_report '[.notes[].code] - ["no-epoch", "no-end", "no-stack", "no-debug-info"] == []'
	assert_equal "$(wc -l <children)" 8
	while read -r child; do
		# shellcheck disable=SC2016
		assert_report --arg pid "pid $child\\b" '[.notes[].message | select(test($pid))] | length == 1'
	done <children
}

@test "a session that starts a moment after the process is reported as having begun late" {
	create_session 'weft:*'
	in_background with_dropin 'pthread-wrapper libc-wrapper' "$PROGRAMS/service" earliest idle
	until [[ -e ready ]]; do :; done
	lttng start "$SESSION"
	await_drain "$PID"
	touch stop
	assert_exits "$PID" 0
	end_session

	assert_note began-late
	run -2 weft check --under=earliest --no-alloc
}
