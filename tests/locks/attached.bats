#!/usr/bin/env bats
# weft attaches to a process whose threads are blocked already, and reads their locks from outside.

load ../helpers/inject

setup_file() {
	start_daemon
	build hung
}

start_hung() {
	in_background "$PROGRAMS/hung" "$1"
	CASES=("$PID")
	wait_until test -e ready
}

# For each deadlock, this lists who wants what and where.
WANTS='[.deadlocks[] | [.threads[] | select(.wants) | .wants | "\(own.function) \(.lock)"] | sort] | sort'

# await_waits COUNT: returns once the trace on disk has so many lock waits.
await_waits() {
	wait_until has_waits "$1"
}

has_waits() {
	(($(babeltrace2 weft.trace 2>/dev/null | grep -c 'weft:lock_wait:') >= $1))
}

@test "cycles of mutexes, write locks and joins are printed, and so is a lock whose holder exited" {
	start_hung deadlocks

	attach

	wait_until grep -q 'DEADLOCK.*a cycle of 2 threads' messages
	detach
	assert_equal "$(report -c "$WANTS" | sed 's/join [^"]*/join/')" \
		'[["audit accounts","transfer journal"],["join","worker gate"],["lookup table","update robust"],["take_briefly orphan"]]'
	assert_report '[.deadlocks[].kind] | sort == ["cycle", "cycle", "cycle", "exited"]'
	run -1 weft check --no-deadlock
}

@test "a deadlock is found even if nothing can be loaded, and the process is then killed" {
	start_hung in_handlers

	attach

	wait_until grep -q 'DEADLOCK.*a cycle of 2 threads' messages
	refute grep -q libweft "/proc/${CASES[0]}/maps"
	kill -KILL "${CASES[0]}"
	wait_until has_ended "$RECORDER"
	assert_equal "$(report -c "$WANTS")" '[["audit accounts","transfer journal"]]'
	assert_note attached-outside
}

@test "a lock that passes to another thread while its waiter sleeps makes no false deadlock" {
	start_hung passed_on
	attach
	await_waits 2

	touch go

	await_waits 4
	detach
	assert_report '.deadlocks == [] and (lock("accounts") | any(.holders[].threads[]; .name == "rival"))'
}

@test "a cycle through a reader from before cannot be seen, and is not ruled out" {
	start_hung with_reader
	attach
	await_waits 2
	detach

	assert_report '.deadlocks == [] and (lock("shelf") | waited_in == ["restock"])'
	run -0 weft report deadlocks
	assert_output --partial 'none found'
	run -2 weft check --no-deadlock
}
