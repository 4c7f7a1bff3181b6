#!/usr/bin/env bats
# Programs that need more of a table than the arena itself holds.

load ../helpers/inject

OVERFLOW=$PROGRAMS/record/overflow

setup_file() {
	start_daemon
	build_recorded overflow
}

# Each of the 8,000 stacks but one turns left somewhere.
assert_stacks() {
	weft export --format=folded --metric=lock-wait -o folded

	assert_equal "$(grep -c turn_left folded)" 7999
	refute grep -q 'no stack' folded
}

assert_threads() {
	run -0 weft report locks
	refute_line --index 0 --partial incomplete
	assert_line --regexp '^1 +the_lock +mutex .* 4400 '
}

@test "the table of stacks grows, also in a forked child" {
	by_record "$OVERFLOW" stacks fork stacks

	assert_stacks
}

@test "the drop-in's table of stacks grows, also in a forked child" {
	by_dropin "$OVERFLOW" stacks fork stacks

	assert_stacks
}

@test "the table of stacks grows again after a second attach" {
	in_background "$OVERFLOW" await-1 stacks await-2 stacks await-3
	CASES=("$PID")
	wait_until test -e 1.ready
	for round in 1 2; do
		rm -rf weft.trace messages
		attach
		touch "$round.go"
		wait_until test -e "$((round + 1)).ready"
		detach
	done
	touch 3.go

	assert_exits "${CASES[0]}" 0
	assert_stacks
}

# The kernel limits a process's mappings. A thread's own stack takes two.
@test "the table of threads grows, and later threads take few mappings for weft" {
	mappings=$(by_record "$OVERFLOW" threads)

	assert [ "$mappings" -lt $((3 * 200)) ]
	assert_threads
}

@test "the drop-in's table of threads grows" {
	by_dropin "$OVERFLOW" threads

	assert_threads
}

@test "the tables of tallies and of lock orders grow" {
	weft record --locks=all "$OVERFLOW" orders

	assert_report '.complete and (.inversions | length) == 1 and
		([.locks[].holds.acquisitions] | add) == 2 * (4 * 9000 + 1)'
}
