#!/usr/bin/env bats
# What recording all locks adds: counts, hold times, and orders that could deadlock.

load ../helpers/base
load ../helpers/locks

setup_file() {
	start_daemon
	build orders
}

# expect_inversion VERDICT ORDERS: there is one inversion, whose orders are sorted pairs of [held,
# taken].
expect_inversion() {
	expect '.inversions | map([.verdict, (.orders | map([.held, .taken]) | sort)])' "[[\"$1\", $2]]"
}

A_AND_B='[["a", "b"], ["b", "a"]]'

@test "by default, locks that nobody waited for and their orders are not recorded" {
	record_cases by_record orders counted inverted

	expect '[.locks, .inversions]' '[[], null]'
}

check_counted() {
	record_cases "$1" orders counted

	expect '.locks | map([.name, .waits, .holds.acquisitions])' '[["a", 0, 2003]]'
	expect '.locks[0].holds | [.hold_ns >= 90e6, .longest_ns >= 30e6, .p99_ns <= .longest_ns]' \
		'[true, true, true]'
	expect '.locks[0].sites | map([own.function, .holds.acquisitions]) | sort' \
		'[["hold_long", 3], ["take_often", 2000]]'
	expect '.locks[0].sites[] | select(own.function == "hold_long").holds
		| [.hold_ns >= 90e6, .longest_ns >= 30e6, .p99_ns >= 25e6]' '[true, true, true]'
	expect '.locks[0] | (.sites | map(.holds.hold_ns) | add) - .holds.hold_ns | fabs <= 2' true
	expect '.inversions' '[]'
}

@test "acquisitions are counted and holds timed, by lock and by site" {
	check_counted by_record_all

	run -0 weft report locks
	assert_output --regexp '2,?003'
	assert_output --partial hold_long
}

@test "acquisitions are counted and holds timed in the drop-in" {
	check_counted by_dropin_all
}

@test "rwlocks, spinlocks and successful tries are counted" {
	record_cases by_record_all orders other_kinds

	expect '.locks | map({(.name): .holds.acquisitions}) | add' '{left: 20, spinlock: 10, b: 10}'
}

@test "threads that read or take a lock at once lose no count" {
	record_cases by_record_all orders crowded

	expect '.locks | map({(.name): .holds.acquisitions}) | add' '{left: 800000, a: 200000}'
}

@test "a forked child does not inherit its parent's counts" {
	record_cases by_record_all orders forked

	expect '.locks | map([.name, .holds.acquisitions]) | sort' '[["a", 5], ["a", 10]]'
}

@test "counts and orders survive SIGKILL" {
	run -137 by_record_all "$PROGRAMS/orders" counted inverted killed
	read_report

	expect 'lock("a").holds.acquisitions' 2005
	expect_inversion possible "$A_AND_B"
}

@test "the trace does not grow with acquisitions" {
	record_cases by_record_all orders counted
	small=$(jq .trace_bytes report.json)
	record_cases by_record_all orders millions

	expect 'lock("a").holds.acquisitions' 2000000
	# The trace grows by less than a bit for each acquisition.
	expect ".trace_bytes < $small + 250000" true
}

check_inverted() {
	record_cases "$1" orders inverted

	expect_inversion possible "$A_AND_B"
	expect '.inversions[0].orders | sort_by(.held) | map([.held_at[0].line, .stack[0].line, .tried])' "[
		[$(line_of orders.c 'a first'), $(line_of orders.c 'b second'), false],
		[$(line_of orders.c 'b first'), $(line_of orders.c 'a second'), false]]"
	expect '[(.inversions[0].orders | map(.tid | numbers) | unique | length), .deadlocks]' '[2, []]'
}

@test "an inversion that did not deadlock is reported with both stacks" {
	check_inverted by_record_all

	run -0 weft report deadlocks
	assert_output --partial "forward $(location_of orders.c 'b second')"
	assert_output --partial "backward $(location_of orders.c 'a second')"
}

@test "an inversion is reported in the drop-in" {
	check_inverted by_dropin_all
}

@test "an inversion may take three locks" {
	record_cases by_record_all orders triangle

	expect_inversion possible '[["a", "b"], ["b", "c"], ["c", "a"]]'
}

@test "one order, or two orders with different locks at one address, is no inversion" {
	record_cases by_record_all orders consistent reinitialized

	expect '.inversions' '[]'
}

@test "an inversion by a try-lock is labelled" {
	record_cases by_record_all orders tried

	expect_inversion try-lock "$A_AND_B"
	expect '.inversions[0].orders | map(select(.tried).taken)' '["a"]'
}

@test "an inversion under a common outer lock is labelled, with that lock" {
	record_cases by_record_all orders gated

	expect_inversion outer-lock "$A_AND_B"
	expect '.inversions[0].outer_lock' '"gate"'
}

@test "an inversion within a single thread is labelled" {
	record_cases by_record_all orders one_thread

	expect_inversion single-thread "$A_AND_B"
	expect '([.inversions[0].orders[].tid] | unique) == [.processes[0].pid]' true
}

@test "an inversion among readers is labelled" {
	record_cases by_record_all orders readers

	expect_inversion readers '[["left", "right"], ["right", "left"]]'
}

@test "harmless uses of an order do not hide a later one that can deadlock" {
	record_cases by_record_all orders gated tried inverted

	expect_inversion possible "$A_AND_B"
}

@test "an order that several threads used has no one thread" {
	record_cases by_record_all orders one_thread consistent

	expect_inversion possible "$A_AND_B"
	expect '.inversions[0].orders | sort_by(.held) | map(.tid | type)' '["null", "number"]'
}

@test "with 1,000 locks held at once, each hold is timed and an inversion still found" {
	record_cases by_record_all orders thousand_held

	expect 'lock("many[*]") | [.count, .holds.acquisitions, .holds.hold_ns >= 1000 * 30e6]' \
		'[1000, 1000, true]'
	expect_inversion possible "$A_AND_B"
}

@test "each pair of variables that one line inverts is an inversion of its own" {
	record_cases by_record_all orders fifty_pairs

	# Each report has other addresses in its own memory, on which the answer must not depend.
	for _ in {1..20}; do
		read_report
		expect '.inversions | map(.orders | map(.held) | sort) | unique | length' 50
	done
}

@test "a thread that exited long ago keeps its name, for its inversions and its calls" {
	PROGRAMS=$BATS_TEST_TMPDIR build orders -finstrument-functions
	by_record_all ./orders long_after_worker

	read_report --thread=worker
	expect_inversion single-thread "$A_AND_B"
	expect '.calls.threads | map([.name, .calls > 0])' '[["worker", true]]'
	run -1 weft check --thread=worker --max call-count=0
}

@test "an unknown value of --locks is wrong usage" {
	run -2 weft record --locks=most -- true

	assert_output --partial most
}
