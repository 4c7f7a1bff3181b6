#!/usr/bin/env bats
# Threads that wait for threads that wait: chains of blame, and deadlocks.

load ../helpers/base
load ../helpers/locks

setup_file() {
	start_daemon
	build wait-chains
}

# A hung program is not the shell's child, and would outlive a test that fails.
teardown() {
	[[ ! -e stuck ]] || kill_stuck
	leave_test
}

kill_stuck() {
	kill -KILL "$(<stuck)" || true
	mv stuck killed
}

start_hanging() {
	in_background weft record "${@:2}" -- "$PROGRAMS/wait-chains" "$1" 2>errors
	wait_until test -e stuck
}

end_hanging() {
	kill_stuck
	assert_exits "$PID" 137
	read_report
}

record_hang() {
	start_hanging "$@"
	end_hanging
}

# expect_deadlock KIND THREADS: there is one deadlock, whose threads are given as [name, locks held,
# lock wanted]. A cycle has no first thread, so it is rotated to start at ann.
# shellcheck disable=SC2016
expect_deadlock() {
	expect '.deadlocks | map([.kind, (.threads | (map(.name) | index("ann")) as $ann
		| .[$ann:] + .[:$ann] | map([.name, ([.holds[].lock] | sort), .wants.lock]))])' "[[\"$1\", $2]]"
}

check_ann_and_bob() {
	expect_deadlock cycle '[["ann", ["a"], "b"], ["bob", ["b"], "a"]]'
	expect '.deadlocks[0].threads | map([.exited, .holds[0].stack[0].line, .wants.stack[0].line,
		.holds[0].mode, .wants.mode, .wants.kind, .wants.wait_ns >= 30e6]) | unique' \
		"[[false, $(line_of wait-chains.c holds), $(line_of wait-chains.c wants),
		\"exclusive\", \"exclusive\", \"mutex\", true]]"
	expect '.deadlocks[0].pid' "$(<killed)"
}

# expect_chain LOCK WAITED-FOR ROOT-LOCK
expect_chain() {
	expect "[lock(\"$1\") | threads[].chains[] | select(.root_lock == \"$3\")
		| [.lock, (.root | own.function), .wait_ns >= 30e6]]" "[[\"$2\", \"hold_root\", true]]"
	expect 'all(.locks[] | threads[]; ([.chains[].wait_ns] | add // 0) <= .blame_ns)' true
	expect '.deadlocks' '[]'
}

@test "a holder that was itself waiting leads to the root holder" {
	record_cases by_record wait-chains chain_of_two

	expect_chain a b b
	expect '[(lock("a") | held_by), [lock("b") | threads[].chains[]]]' '[["nest"], []]'
	run -0 weft report locks --top=2
	assert [ "$(grep -c hold_root <<<"$output")" -ge 2 ]
}

@test "a chain of three locks is followed to its end" {
	record_cases by_record wait-chains chain_of_three

	expect_chain a b c
	expect_chain b c c
}

@test "a chain is followed in the drop-in" {
	record_cases by_dropin wait-chains chain_of_three

	expect_chain a b c
}

@test "a deadlock is found in a program killed while its other threads were busy" {
	record_hang busy

	check_ann_and_bob
	assert_equal "$(weft report deadlocks --json)" "$(<report.json)"
	run -0 weft report deadlocks
	assert_output --partial ann
	assert_output --partial bob
	assert_output --partial "nest $(location_of wait-chains.c holds)"
	assert_output --partial "nest $(location_of wait-chains.c wants)"
	refute_output --partial keep_busy
}

@test "a deadlock is found when all locks are recorded" {
	record_hang two --locks=all

	check_ann_and_bob
}

has_archived_deadlock() {
	lttng rotate "$SESSION" >/dev/null &&
		weft report --json -i weft.trace/archives |
		jq -e '[.deadlocks[].threads[].wants.wait_ns] | min >= 30e6' >/dev/null
}

@test "a deadlock is found in the drop-in, while the program hangs and after it is killed" {
	start_session 'weft:*'
	in_background with_dropin pthread-wrapper "$PROGRAMS/wait-chains" two
	wait_until test -e stuck
	wait_until has_archived_deadlock
	kill_stuck
	end_session
	read_report

	check_ann_and_bob
}

@test "a thread that only waits behind a cycle is not part of it" {
	record_hang bystander

	check_ann_and_bob
}

@test "a cycle of three threads is in order, with all that each holds" {
	record_hang three

	expect_deadlock cycle '[["ann", ["a"], "b"], ["bob", ["b"], "c"], ["cat", ["c", "spare"], "a"]]'
}

@test "a thread that locks its own mutex again is a deadlock" {
	record_hang self

	expect_deadlock self '[["ann", ["a"], "a"]]'
}

@test "a reader that asks to write is a deadlock" {
	record_hang upgrade

	expect_deadlock self '[["ann", ["table"], "table"]]'
	expect '.deadlocks[0].threads[0] | [.holds[0].mode, .wants.mode]' '["read", "exclusive"]'
}

@test "a lock held by a thread that has exited is a deadlock" {
	record_hang exited

	expect_deadlock exited '[["ann", ["a"], "b"], ["gone", ["b"], null]]'
	expect '.deadlocks[0].threads[1] | [.exited, .wants, .holds[0].stack[0].function]' \
		'[true, null, "leave_locked"]'
	run -0 weft report deadlocks
	assert_output --partial exited
	assert_output --partial leave_locked
}

@test "a cycle goes through an rwlock's reader" {
	record_hang reader_and_writer

	expect_deadlock cycle '[["ann", ["a"], "table"], ["bob", ["table"], "a"]]'
	expect '.deadlocks[0].threads | sort_by(.name) | map([.holds[0].mode, .wants.kind])' \
		'[["exclusive", "rwlock"], ["read", "mutex"]]'
}

@test "a cycle goes through a join" {
	record_hang joining

	expect '.deadlocks | map([.kind, (.threads | map([.name, .wants.kind, .wants.stack[0].function]) | sort)])' \
		'[["cycle", [["ann", "join", "join_bob"], ["bob", "mutex", "nest"]]]]'
}

@test "a wait that is merely long is no deadlock, and a window inside it counts only its own part" {
	record_hang long_wait

	expect '[.deadlocks, (.locks | map([.name, .unfinished_waits]) | sort)]' '[[], [["a", 1], ["b", 1]]]'
	refute grep -i deadlock errors
	run -0 weft report deadlocks
	assert_output --regexp '[Nn]o deadlock|none'

	end=$(jq .duration_ns report.json)
	read_report --from="$((end - 1500000000))ns" --to="$((end - 1000000000))ns"
	expect '.locks | map([.name, .waits, .wait_ns]) | sort' '[["a", 1, 500000000], ["b", 1, 500000000]]'
}

has_printed_both_waits() {
	(($(grep -c "nest $(location_of wait-chains.c wants)" errors) >= 2))
}

@test "weft record prints the cycle while the program hangs, and leaves it running" {
	start_hanging two
	wait_until has_printed_both_waits

	refute has_ended "$(<stuck)"
	run -0 cat errors
	assert_output --regexp '[Dd]eadlock|DEADLOCK'
	assert_output --partial ann
	assert_output --partial bob
	assert_output --partial "nest $(location_of wait-chains.c holds)"
	end_hanging
	check_ann_and_bob
}
