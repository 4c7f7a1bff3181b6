#!/usr/bin/env bats
# -p records a process's descendants too, and says what it has missed of them.

load ../helpers/service

# start_master CASE...
start_master() {
	in_background with_dropin 'pthread-wrapper libc-wrapper' "$SERVICE" "$@"
	TRACED=$PID
}

attach() {
	as_recorder weft record -p "$TRACED" "$@" 2>messages
	wait_until grep -q 'Ctrl-C' messages
}

is_tracked() {
	lttng --mi xml list "$(sessions)" | grep -qF "<vpid><type><id>$1</id>"
}

grandchild() {
	pgrep -P "$(pgrep -P "$TRACED")"
}

detach_from_worker() {
	wait_until is_tracked "$(grandchild)"
	await_round
	await_drain "$(grandchild)"
	kill "$RECORDER"
	assert_recorder_exits 0
}

@test "the children and grandchildren that a process has are recorded" {
	start_master workers await_stop
	wait_until test -e ready

	attach
	detach_from_worker

	assert_whole weft.trace
	assert_report '.processes | length == 3'
}

@test "those that it forks later are recorded, and what came before is stated" {
	start_master await_go workers await_stop
	wait_until test -e waiting
	attach

	touch go
	wait_until test -e ready
	detach_from_worker

	assert_report '(.processes | length) == 3 and .locks[0].name == "queue_lock"'
	# The session may take a child before the child has got as far as asking for it.
	assert_report '.complete == all(.notes[]; .code != "start-missed" and .code != "not-traced")'
}

# With -p this takes a child that is tracked before fork() returns, so the piece is made by hand.
@test "a wait before a child's first epoch is a missed start, and not blamed on a filter" {
	build early-wait
	on_one_cpu
	start_session 'weft:*'
	(with_dropin pthread-wrapper "$PROGRAMS/early-wait")
	end_session
	assert_report '.complete'

	printf '[piece]\nsince=0\nuntil=18446744073709551615\n' >weft.trace/.weft-piece

	assert_report '[.notes[] | select(.loss).code]
		== if ([.waits[].waits] | add) == 20 then [] else ["start-missed"] end'
}

@test "children that come and go unnoticed never give a pass" {
	start_master await_go brief_children idle
	wait_until test -e waiting
	attach --heap=exact
	await_drain "$TRACED"
	kill -STOP "$RECORDER"

	touch go
	wait_until test -e ready
	await_drain "$TRACED"
	kill -CONT "$RECORDER"
	kill "$RECORDER"
	assert_recorder_exits 0

	assert_missing not-traced 'nothing of these forked children'
	run -2 weft check --from=1ns --to=1000s --max alloc-count=1000
}

@test "a child that is noticed late is said to lack its start" {
	start_master await_go workers await_stop
	wait_until test -e waiting
	attach
	await_drain "$TRACED"
	kill -STOP "$RECORDER"

	touch go
	wait_until test -e ready
	kill -CONT "$RECORDER"
	detach_from_worker

	assert_missing start-missed "pid $(pgrep -P "$TRACED")"
}

@test "a child that has no drop-in is named at once, and in the report" {
	start_master child_without_dropin idle
	wait_until test -e ready

	run -0 weft record -p "$TRACED" --duration 100ms

	assert_line --partial "sh (pid $(pgrep -P "$TRACED")) was started without the drop-in"
	assert_missing recording-failed 'without the drop-in'
}

@test "weft top shows a process's children too" {
	start_master workers await_stop
	wait_until test -e ready

	in_background weft top -p "$TRACED" -d 300ms >frames

	wait_until grep -q queue_lock frames
	touch stop
	assert_exits "$PID" 0
}
