#!/usr/bin/env bats
# Once flags and the guards of static variables, which are locks that an initializer holds.

load ../helpers/base
load ../helpers/locks

setup_file() {
	start_daemon
	build once
}

check_each_kind() {
	record_cases "$1" once posix c11 cxx static alone

	expect '.locks | map(summary) | sort' '[
		["c11_flag", "once", 2, ["use_c11"], ["own_c11"], true],
		["guard variable for get_table::table", "once", 2, ["get_table"], ["get_table"], true],
		["loaded", "once", 2, ["use_loaded"], ["own_loaded"], true],
		["posix_flag", "once", 2, ["use_posix"], ["own_posix"], true]]'
	expect '[.waits[] | select(.kind != "join")]' '[]'
}

@test "pthread_once, call_once and a static's guard name their waiters and the initializer" {
	check_each_kind by_record

	run -0 weft report locks --top=10
	refute_output --partial run_routine
	run -1 weft check --no-lock-wait
	run -0 babeltrace2 weft.trace
	assert_line --regexp 'weft:sync_wait: .*"once"'
	refute_line --regexp 'weft:lock_.*"once"'
}

@test "the drop-in sees waits for once flags" {
	check_each_kind by_dropin
}

@test "an exception or a cancellation ends the hold, and a waiter runs its own initializer" {
	record_cases by_record once throw_in_once throw_in_static cancel

	expect '.locks | map([.waits, (threads[0] | own.function, .blame_ns >= 60e6)]) | sort' \
		'[[2, "be_cancelled", true], [2, "get_second_try", true], [2, "throw_in_once", true]]'
	expect '.deadlocks' '[]'
}

@test "--waits=off leaves once flags alone, and such a baseline is not breached by them" {
	weft record --waits=off -o before.trace -- "$PROGRAMS/once" posix
	weft report -i before.trace --json >report.json
	expect '.locks' '[]'

	weft record -- "$PROGRAMS/once" posix
	run weft check --baseline=before.trace --max-growth=lock-wait=1ms
	refute_output --partial BREACH
	assert_output --partial lock-wait
}

@test "a once flag takes part in a deadlock" {
	in_background weft record -- "$PROGRAMS/once" hang 2>errors
	wait_until grep -q use_loaded errors
	kill -TERM "$PID"
	assert_exits "$PID" 143
	read_report

	expect '.deadlocks | map([.kind, (.threads | map([.holds[0].lock, .wants.lock]) | sort)])' \
		'[["cycle", [["config_lock", "loaded"], ["loaded", "config_lock"]]]]'
}
