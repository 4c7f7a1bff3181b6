#!/usr/bin/env bats
# Semaphores, conditions, barriers and joins: waits, apart from contention. A summary is a row's
# name, kind and number of waits, who waited, who ended it, and whether it lasted the case's 30 ms.

load ../helpers/base
load ../helpers/locks

setup_file() {
	start_daemon
	build waits
}

check_each_kind() {
	record_cases "$1" waits post signal_one arrive_last

	expect '.waits | map(select(.kind != "join") | summary) | sort' '[
		["changed", "condition", 1, ["wait_change"], ["signal_one"], true],
		["meeting", "barrier", 2, ["wait_others"], ["arrive_last"], true],
		["tokens", "semaphore", 1, ["wait_token"], ["post"], true]]'
	expect '[.locks, .deadlocks]' '[[], []]'
}

@test "a semaphore, a condition and a barrier show who waited and who ended the wait" {
	check_each_kind by_record

	run -0 weft report locks
	assert_output --partial "no contention"
	assert_line --regexp 'tokens +semaphore'
}

@test "the drop-in shows who waited and who ended the wait" {
	check_each_kind by_dropin
}

check_join() {
	record_cases "$1" waits wait_exit >tid

	expect '.waits | map([.kind, .waits, waited_in, blamed >= 30e6])' '[["join", 1, ["wait_exit"], true]]'
	expect '[.waits[0] | threads[].threads[].tid]' "[$(<tid)]"
	expect '.locks' '[]'
}

@test "a join is ended by the thread that exits" {
	check_join by_record
}

@test "a join is ended by the thread that exits, in the drop-in" {
	check_join by_dropin
}

@test "a semaphore that has tokens makes no waits" {
	record_cases by_record waits plenty

	expect '[.locks, .waits]' '[[], []]'
}

@test "a broadcast ends the wait of every sleeper" {
	record_cases by_record waits broadcast

	expect 'wait("changed") | summary[2:] + [blamed >= 120e6, (.waiters[0].threads | length)]' \
		'[4, ["wait_change"], ["broadcast"], true, true, 4]'
}

@test "a C11 condition is a condition" {
	record_cases by_record waits signal_c11

	expect 'wait("c11_changed") | summary[1:]' '["condition", 1, ["wait_c11"], ["signal_c11"], true]'
	expect '.locks' '[]'
}

@test "an idle thread pool shows no contention and no deadlock" {
	record_cases by_record waits idle_pool

	expect '[.locks, .deadlocks]' '[[], []]'
	expect 'wait("changed") | [.waits, .unfinished_waits, .wait_ns >= 120e6]' '[4, 4, true]'
	run -0 weft report locks
	assert_output --partial "no contention"
}

@test "time-outs and failed tries are counted, and no thread is blamed for them" {
	record_cases by_record waits time_outs

	expect '.waits | map({(.name): [.waits, .timeouts, .failed_tries, [.holders[].kind]]}) | add' \
		'{tokens: [2, 2, 5, ["time-out"]], changed: [2, 2, 0, ["time-out"]]}'
	expect '.locks' '[]'
}

@test "a signal interrupts sem_wait with EINTR, and that ends the wait" {
	record_cases by_record waits interrupt

	expect 'wait("tokens") | [.waits, .unfinished_waits, .timeouts, held_by, .wait_ns >= 30e6]' \
		'[1, 0, 0, [], true]'
}

@test "a signal handler may post to the semaphore that its own thread waits for" {
	record_cases by_record waits post_in_handler

	expect 'wait("tokens") | [.waits, .unfinished_waits, .wait_ns >= 30e6]' '[1, 0, true]'
}

check_cancelled() {
	record_cases "$1" waits cancel_each cancel_pending

	expect '[.waits[] | [.kind] + (.waiters[] | select(own.function | startswith("wait_"))
		| [own.function, .waits, .wait_ns >= 30e6])] | sort' '[
		["condition", "wait_change", 1, true],
		["join", "wait_thread", 1, true],
		["semaphore", "wait_token", 1, true]]'
	expect '[.waits[].unfinished_waits] | add' 0
	expect '[.locks, .deadlocks]' '[[], []]'
}

@test "a thread can be cancelled in sem_wait, a condition wait or a join, which ends its wait" {
	check_cancelled by_record
}

@test "cancellation ends a wait in the drop-in" {
	check_cancelled by_dropin
}

@test "python's threading.Lock is a semaphore, with its waiter and the thread that released it" {
	tids=$(weft record -- /usr/bin/python3 "$TESTS/programs/held-lock.py")
	read_report

	expect "any(.waits[] | select(.kind == \"semaphore\") | threads[]; .blame_ns >= 200e6
		and any(.threads[]; .tid == ${tids% *}) and any(.waiters[].threads[]; .tid == ${tids#* }))" true
}
