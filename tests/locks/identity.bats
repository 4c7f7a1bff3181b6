#!/usr/bin/env bats
# Unrelated locks stay apart: at one address, behind one wrapper, and without symbols.

load ../helpers/base
load ../helpers/locks

setup_file() {
	start_daemon
	build same-address
	build wrapped-locks -s
	mv "$PROGRAMS/wrapped-locks" "$PROGRAMS/stripped-locks"
	build wrapped-locks
}

# These count the blocks of 4,321 bytes that were allocated under each lock, and under each row's
# holders.
BLOCKS='def blocks: [.stacks[] | select(.bytes == .allocations * 4321).allocations] | add // 0;
	def under_holders: [threads[].allocated | values | blocks] | add // 0;'

check_two_generations() {
	expect '[.locks[] | select(.waits > 0) | [.waits, .count]] | sort' '[[1, 1], [2, 1]]'
	expect '[.locks[] | select(.waits > 0).address] | unique | length' 1
	expect '.inversions // []' '[]'
}

@test "a lock in freed memory, a stack frame or a mapping is not the next at its address" {
	for name in freed on_stack mapped_anew; do
		record_cases by_record_all same-address "$name"
		check_two_generations
		expect '[.locks[].count] | add' 4
	done
	run -0 weft check --no-inversion
}

@test "two locks at one address have their own rows and allocations in the default mode" {
	record_cases by_record same-address freed

	check_two_generations
	expect "$BLOCKS"' .locks | sort_by(.waits) | map(under_holders)' '[100, 20]'
}

@test "the drop-in keeps two locks at one address apart without its heap helper" {
	record_cases by_dropin_all same-address freed

	check_two_generations
}

@test "the same object in both orders is still an inversion" {
	record_cases by_record_all same-address one_object

	expect '.inversions | map(.verdict)' '["possible"]'
}

@test "rwlocks that never coexisted make no inversion" {
	record_cases by_record_all same-address rwlocks

	expect '[.inversions, ([.locks[].count] | add)]' '[[], 4]'
}

@test "a lock that is never destroyed does not pass its name on" {
	record_cases by_record same-address initialized_first

	expect '.locks | sort_by(.waits) | map(.born)' '["initialized", "first contended"]'
}

@test "the locks of an unloaded library are not those of the next at its address" {
	for name in account channel; do
		${CC:-gcc} -g -shared -fPIC -x c - -o "$name.so" <<-EOF
			#include <pthread.h>
			struct { pthread_mutex_t ${name}_a, ${name}_b; } locks;
		EOF
	done
	for backend in by_record by_record_all; do
		record_cases "$backend" same-address unloaded
		check_two_generations
		expect '[.locks[] | select(.waits > 0)] | sort_by(.waits) | map(.name)' \
			'["locks.account_a", "locks.channel_a"]'
	done
}

# shellcheck disable=SC2016
@test "a contended lock does not get the allocations of uncontended ones at its address" {
	record_cases by_record same-address between_quiet_ones

	expect "$BLOCKS"' [.locks[0].name as $row | .heap.locks[] | [.name == $row, blocks]] | sort' \
		'[[false, 7], [false, 7], [true, 100]]'
}

@test "a lock that is unmapped while it is locked is not touched again" {
	record_cases by_record_all same-address unmapped_while_locked
	record_cases by_record same-address unmapped_while_locked

	expect '.locks | map(.waits)' '[1]'
}

@test "many objects that one line uses make one row, with their true count" {
	for backend in by_record by_record_all; do
		record_cases "$backend" same-address many_objects
		expect "$BLOCKS"' .locks | map([.count, .count_is_minimum, .waits, under_holders])' \
			'[[50, false, 50, 50]]'
	done
}

@test "more locks than can be counted singly are at least so many" {
	record_cases by_record_all same-address beyond_the_table

	expect '.locks | map([.holds.acquisitions, .count_is_minimum, .count > 6000])' '[[20000, true, true]]'
	run -0 weft report locks
	assert_output --regexp 'at least [0-9,]+ of them'
}

check_index_and_journal() {
	expect "$BLOCKS"' .locks | sort_by(.waits) | map([.waits, .count, under_holders])' \
		'[[1, 1, 0], [2, 1, 1000]]'
	expect '.locks | map(.name) | unique | length' 2
}

@test "locks behind a wrapper class are named after their owners" {
	record_cases by_record wrapped-locks class

	check_index_and_journal
	expect '.locks | sort_by(.waits) | map([.name, held_by[]] | map(match("[Ii]ndex|[Jj]ournal").string))' \
		'[["Index", "index"], ["Journal", "journal"]]'
	run -0 weft report locks
	refute_output --partial 'Mutex::'
}

@test "two levels of wrapper, two members and locks with no init call stay apart" {
	for name in levels members uninitialized; do
		record_cases by_record wrapped-locks "$name"
		check_index_and_journal
	done
}

@test "locks behind a wrapper stay apart in a stripped program" {
	for name in class uninitialized; do
		record_cases by_record stripped-locks "$name"
		check_index_and_journal
	done
}

@test "acquisitions through a wrapper are counted by its callers" {
	record_cases by_record_all wrapped-locks uninitialized

	check_index_and_journal
	expect '.locks | sort_by(.waits) | map(.sites | map([(own.function | sub("<.*"; "")), .holds.acquisitions]) | sort)' \
		'[[["pass", 1], ["rebuild_index", 1]], [["pass", 2], ["sync_journal", 2]]]'
}

@test "an inversion and a deadlock through a wrapper show its callers" {
	record_cases by_record_all wrapped-locks inversion
	expect '.inversions | map(.orders | map([({stack: .held_at} | own.function), own.function]) | sort)' \
		'[[["go_left", "go_left"], ["go_right", "go_right"]]]'

	record_cases by_record wrapped-locks deadlock
	expect '.deadlocks | map(.threads | map([.holds[0], .wants | own.function]) | sort)' \
		'[[["go_left", "go_left"], ["go_right", "go_right"]]]'
	run -0 weft report deadlocks
	refute_output --partial 'Mutex::'
}

@test "a deadlock shows the callers of a wrapper that has a frame pointer" {
	PROGRAMS=$PWD build wrapped-locks -fno-omit-frame-pointer
	PROGRAMS=$PWD record_cases by_record wrapped-locks deadlock

	expect '.deadlocks | map(.threads | map(.holds[0] | own.function) | sort)' '[["go_left", "go_right"]]'
}

@test "locks that unoptimized library code constructs are named after their owners" {
	build contained-locks -O0
	record_cases by_record contained-locks

	expect '.locks | sort_by(.waits) | map([.waits, .count, (.name | match("open_[a-z]+").string)])' \
		'[[1, 1, "open_index"], [2, 1, "open_journal"], [3, 1, "open_cache"], [4, 1, "open_stats"]]'
}

@test "a wait whose end is missing is not paired with the end of a later one" {
	build two-waits
	start_session 'weft:*'
	in_background with_dropin pthread-wrapper "$PROGRAMS/two-waits" >most
	wait_until test -e first
	await_drain "$PID"
	lttng rotate "$SESSION" >/dev/null
	touch end-first
	wait_until test -e second
	await_drain "$PID"
	lttng rotate "$SESSION" >/dev/null
	touch end-second
	assert_exits "$PID" 0
	end_session
	rm -r weft.trace/archives/*-1

	read_report
	expect "[.complete, .deadlocks, (lock(\"gate\").wait_ns | . > 0 and . <= $(<most))]" '[false, [], true]'
}
