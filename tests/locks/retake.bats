#!/usr/bin/env bats
# The mutex that a condition wait retakes, and waits that another process ends.

load ../helpers/base
load ../helpers/locks

setup_file() {
	start_daemon
	build retake
}

check_broadcast() {
	record_cases "$1" retake broadcast

	expect '.locks | map([.name, .waits, waited_in, .waiters[0].after_condition])' \
		'[["queue_lock", 3, ["await_work"], true]]'
	expect 'holder | [own.function, .blame_ns >= 90e6]' '["wake_and_keep", true]'
	expect 'wait("has_work") | [.waits, held_by]' '[3, ["wake_and_keep"]]'
}

@test "waiters that are woken while their mutex is held wait for that mutex" {
	check_broadcast by_record

	run -1 weft check --no-lock-wait
	run -0 babeltrace2 weft.trace
	refute_line --regexp 'weft:lock_wait: .*"mutex"'
}

@test "against a recording that lacks them, retakes still count as a part of the condition wait" {
	weft record --waits=off -o before.trace -- "$PROGRAMS/retake" broadcast
	record_cases by_record retake broadcast
	weft diff --json before.trace weft.trace >difference.json

	for metric in other-wait other-blame; do
		expect '[(.locks[].waiters[] | select(.after_condition)), .waits[] | .wait_ns] | add' \
			"$(jq ".metrics[\"$metric\"].total.after" difference.json)"
	done
}

@test "the drop-in sees waits to retake a mutex" {
	check_broadcast by_dropin
}

@test "only the waiter that was signalled waits, and only for a hold after the signal" {
	record_cases by_record retake hold_first signal_one

	expect '.locks | map(summary)' '[["queue_lock", "mutex", 1, ["await_work"], ["wake_and_keep"], true]]'
	expect 'wait("has_work").waits' 3
}

@test "a wait that times out retakes its mutex from the deadline" {
	record_cases by_record retake hold_past_deadline >late

	expect '.locks | map(summary[3:])' '[[["await_briefly"], ["hold_past_deadline"], true]]'
	expect ".locks[0].wait_ns <= $(<late) + 1e6" true
	expect 'wait("has_work").timeouts' 1
}

@test "joining a condition's waiter with its mutex held is a deadlock" {
	in_background weft record -- "$PROGRAMS/retake" join_while_locked 2>errors
	wait_until grep -q join_while_locked errors
	kill -TERM "$PID"
	assert_exits "$PID" 143
	read_report

	expect '.deadlocks | map([.kind, (.threads | map(.wants.kind) | sort)])' '[["cycle", ["join", "mutex"]]]'
	expect 'lock("queue_lock") | [.unfinished_waits, held_by]' '[1, ["join_while_locked"]]'
}

check_across_processes() {
	record_cases "$1" retake across_processes

	expect '[.locks[], .waits[] | [.shared] + summary[1:]] | sort' '[
		[true, "condition", 1, ["wait_change"], ["announce_change"], true],
		[true, "mutex", 1, ["wait_change"], ["announce_change"], true],
		[true, "semaphore", 1, ["wait_token"], ["post_token"], true]]'
}

@test "a shared semaphore or condition names its waker in the other process" {
	check_across_processes by_record
}

@test "a shared semaphore or condition names its waker in the drop-in" {
	check_across_processes by_dropin
}
