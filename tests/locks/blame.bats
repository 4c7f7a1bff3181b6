#!/usr/bin/env bats
# Who is blamed for the waiting: with both backends, on one CPU and on all, and in a late session.
# shellcheck disable=SC2016 # The dollars in single quotes are for jq, or for another shell.

load ../helpers/base
load ../helpers/locks

setup_file() {
	start_daemon
	build slow-holder
	build two-holders
	build stuck
}

by_late_session() {
	GATED=1 in_background with_dropin pthread-wrapper "$@"
	wait_until test -e ready
	start_session 'weft:*'
	touch go
	wait "$PID"
	end_session
}

check_slow_holder() {
	record_cases "$1" slow-holder

	assert_report '(.locks | length) == 1 and .locks[0].name == "table_lock"'
	assert_equal "$(report 'holder.stack[0].label')" "hold_long $(location_of slow-holder.c slow)"
	assert_equal "$(report 'holder.waiters[0].stack[0].label')" \
		"hold_briefly $(location_of slow-holder.c quick)"
	assert_report 'holder | (.waiters[0].threads | length) == 20 and .blame_ns >= 20 * 20 * 10e6'
	# At most 20 threads wait at any time.
	assert_report '.duration_ns as $run | .locks[0] | blamed <= .wait_ns and .wait_ns <= 20 * $run'
	assert_holders_known
}

check_two_holders() {
	record_cases "$1" two-holders >bounds

	assert_report '.locks[0].waits == 30'
	assert_report --argjson bounds "$(<bounds)" '.locks[0] | threads
		| map(.stack[1].function as $name | $bounds[$name] as [$least, $most]
			| {($name): ($least <= .blame_ns and .blame_ns <= $most)})
		| length == 2 and add == {hold_70: true, hold_30: true}'
	assert_holders_known
}

@test "the slow holder is blamed, under weft record" {
	check_slow_holder by_record
}

@test "the slow holder is blamed, under weft record on one CPU" {
	on_one_cpu
	check_slow_holder by_record
}

@test "the slow holder is blamed, in the drop-in" {
	check_slow_holder by_dropin
}

@test "the slow holder is blamed, in the drop-in on one CPU" {
	on_one_cpu
	check_slow_holder by_dropin
}

@test "the slow holder is blamed, in a session started after the program" {
	check_slow_holder by_late_session
}

@test "two holders get 70% and 30%, under weft record" {
	check_two_holders by_record
}

@test "two holders get 70% and 30%, under weft record on one CPU" {
	on_one_cpu
	check_two_holders by_record
}

@test "two holders get 70% and 30%, in the drop-in" {
	check_two_holders by_dropin
}

@test "two holders get 70% and 30%, in the drop-in on one CPU" {
	on_one_cpu
	check_two_holders by_dropin
}

@test "two holders get 70% and 30%, in a session started after the program" {
	check_two_holders by_late_session
}

check_stuck() {
	assert_report '.locks | map({(.name): [.waits, .unfinished_waits]}) | add
		== {passing_lock: [10, 0], stuck_lock: [3, 3]}'
	assert_equal "$(report '.locks[] | select(.name == "stuck_lock").holders
		| map(.stack[0].label + " / " + .waiters[0].stack[0].label) | join(",")')" \
		"never_let_go $(location_of stuck.c keeps) / wait_for_ever $(location_of stuck.c 'for ever')"
}

@test "SIGKILL under weft record leaves every wait, the unfinished ones too" {
	in_background weft record -- sh -c 'echo $$ >pid && exec "$0"' "$PROGRAMS/stuck"
	wait_until test -e stuck
	kill -KILL "$(cat pid)"
	assert_exits "$PID" 137

	check_stuck
	assert_report '.complete and (.locks[] | select(.name == "stuck_lock").longest_ns) >= 60e6'
}

# Rotates the session, and is true once the pieces so far hold the event.
has_archived() {
	lttng rotate "$SESSION" >/dev/null && babeltrace2 weft.trace/archives | grep -q "$1"
}

@test "a later piece of a trace stands alone, with the waits that began before it" {
	start_session 'weft:*'
	in_background with_dropin pthread-wrapper "$PROGRAMS/stuck"
	wait_until test -e stuck
	lttng rotate "$SESSION" >/dev/null
	mv weft.trace/archives/* first
	wait_until has_archived weft:lock_waiting
	end_session

	assert_report '.locks | map([.name, .unfinished_waits, threads[0].stack[0].function])
		| map(select(.[0] == "stuck_lock")) == [["stuck_lock", 3, "never_let_go"]]'
	assert_report '.locks[0].waiters[0].stack[0].function == "wait_for_ever"'
	assert_note no-end

	mv first weft.trace/archives/first
	check_stuck
}

@test "a second session, started beside a running one, resolves its own stacks" {
	lttng create first --output="$PWD/first" >/dev/null
	lttng enable-event -u 'weft:*' >/dev/null
	lttng start >/dev/null
	in_background with_dropin pthread-wrapper "$PROGRAMS/stuck"
	wait_until test -e stuck
	# The waits that have ended must not still be in the drain when the second session starts.
	await_drain "$PID"
	start_session 'weft:*'
	wait_until has_archived weft:lock_waiting
	end_session
	lttng destroy first >/dev/null

	assert_report '.locks | map([.name, .waits, .waiters[0].stack[0].function])
		== [["stuck_lock", 3, "wait_for_ever"]]'
}
