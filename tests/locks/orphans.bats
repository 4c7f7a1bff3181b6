#!/usr/bin/env bats
# Locks that the thread which took them does not release.

load ../helpers/base
load ../helpers/locks

setup_file() {
	start_daemon
	build orphans
}

check_handed_over() {
	expect '.locks | map(threads | map([own.function, .released_by, ({stack: .released_at} | own.function)]))' \
		'[[["start_job", "other-thread", "finish_job"]]]'
	expect '[.deadlocks, (.locks[0] | blamed >= 30e6)]' '[[], true]'
}

# expect_hang KIND: next_job waits for ever for the lock that start_job took.
expect_hang() {
	expect '.deadlocks | map([.kind, (.threads | (first.wants | own.function), (last.holds[] | own.function))])' \
		"[[\"$1\", \"next_job\", \"start_job\"]]"
}

expect_open_wait_and_no_deadlock() {
	expect '[.deadlocks, ([.locks[].unfinished_waits] | add)]' '[[], 1]'
}

@test "a lock that another thread releases is held by the one that took it" {
	for kind in mutex reader spinlock; do
		record_cases by_record orphans "$kind" handed_over
		check_handed_over
		expect 'holder.threads[0].tid == .locks[0].pid' true
		expect '[.heap.stacks[] | select(own.function == "unrelated_work").allocations] | add' 1000
		expect '[.heap.locks[].stacks[] | select(own.function == "unrelated_work")]' '[]'
	done
	run -0 weft report locks
	assert_line --regexp 'held by +start_job'
	assert_line --regexp 'released +finish_job.*by another thread'
}

@test "a hold that another thread ends is timed when all locks are recorded" {
	record_cases by_record_all orphans mutex handed_over

	check_handed_over
	expect '.locks[0].sites[] | select(own.function == "start_job").holds.hold_ns >= 30e6' true
}

@test "the thread that took a lock may exit before another releases it, also in the drop-in" {
	record_cases by_record orphans mutex handed_over_after_exit
	check_handed_over

	record_cases by_dropin orphans mutex handed_over_after_exit
	check_handed_over
}

@test "the holder of a robust mutex is blamed when it dies, in a thread or in another process" {
	for name in thread_dies process_dies; do
		record_cases by_record orphans mutex "$name"
		expect '.locks | map(threads | map([own.function, .released_by, .blame_ns >= 30e6]))' \
			'[[["start_job", "death", true]]]'
		expect '.deadlocks' '[]'
	done
}

@test "any kind of lock that a thread left locked is the cause of a hang" {
	for kind in writer reader spinlock; do
		record_cases by_record orphans "$kind" exited
		expect_hang exited
	done
}

@test "the cause of a hang is found after many other threads have left locks behind" {
	record_cases by_record orphans mutex exited_after_many

	expect '.deadlocks | map([.kind, .threads[1].holds[0].lock])' '[["exited", "own_mutex"]]'
}

has_shown_hang() {
	grep -q start_job errors
}

# record_until_reported KIND CASE: lets the program hang until weft record has said why.
record_until_reported() {
	GATED=1 in_background weft record -- "$PROGRAMS/orphans" "$@" 2>errors
	wait_until has_shown_hang || { touch go && false; }
	touch go
	assert_exits "$PID" 0
	read_report
}

has_seen_hang() {
	lttng rotate "$SESSION" >/dev/null &&
		weft report --json -i weft.trace/archives | jq -e '.deadlocks != []' >/dev/null
}

# Does the same with the drop-in, until its trace shows the hang.
trace_until_seen() {
	start_session 'weft:*'
	GATED=1 in_background with_dropin pthread-wrapper "$PROGRAMS/orphans" "$@"
	wait_until has_seen_hang || { touch go && false; }
	touch go
	assert_exits "$PID" 0
	end_session
	read_report
}

@test "a shared mutex that a process left locked is the cause of a hang" {
	trace_until_seen mutex process_exited

	expect_hang exited
}

@test "any kind of lock that was held at a fork is the cause of the child's hang" {
	for kind in mutex writer reader spinlock; do
		record_cases by_record orphans "$kind" forked
		expect_hang forked
		expect '.locks[0] | held_by' '["start_job"]'
	done
	run -1 weft check --no-deadlock
	assert_output --partial 'when the process was forked'
}

@test "weft record reports a lock held at a fork while the child hangs, also after two forks" {
	record_until_reported mutex forked_twice

	expect_hang forked
}

@test "a lock held at a fork is found in the drop-in" {
	for kind in mutex reader; do
		rm -rf weft.trace go
		trace_until_seen "$kind" forked
		expect_hang forked
	done
}

@test "a lock that pthread_atfork handlers release or make anew is no cause of a hang" {
	for kind in mutex reader spinlock; do
		for name in released_by_handlers remade_by_handler; do
			record_cases by_record orphans "$kind" "$name"
			expect_open_wait_and_no_deadlock
		done
	done
	record_cases by_dropin orphans reader released_by_handlers
	expect_open_wait_and_no_deadlock
}

@test "the thread that forks keeps its locks in the child" {
	for kind in mutex reader; do
		record_cases by_record orphans "$kind" held_by_the_forker
		expect_open_wait_and_no_deadlock
	done

	record_cases by_record orphans mutex retaken_by_the_forker
	expect_hang self
}
