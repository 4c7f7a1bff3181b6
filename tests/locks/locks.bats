#!/usr/bin/env bats
# What the report makes of each way to hold a lock.
# shellcheck disable=SC2016 # The dollars in single quotes are for another shell.

load ../helpers/base

setup_file() {
	start_daemon
	build lock-cases
}

record_case() {
	weft record -- "$PROGRAMS/lock-cases" "$1"
	assert_report '.complete and all(.locks[]; (.holders | map(.blame_ns) | add // 0) == .wait_ns)'
}

# Prints the functions of the largest holder's stack, up to main.
holder_functions() {
	report 'holder.stack | map(.function)
		| .[:(index("main") // 0) + 1] | join(" ")'
}

holder_line() {
	report 'holder.stack[0].line'
}

@test "a holder whose unlock is a tail call keeps its own frame" {
	record_case tail_call

	assert_equal "$(holder_functions)" "unlock_last tail_call run_cases main"
	assert_equal "$(holder_line)" "$(line_of lock-cases.c 'tail call')"
}

@test "a lock behind helper functions shows their caller, and where it was taken" {
	record_case helpers

	assert_equal "$(holder_functions)" "drop helpers run_cases main"
	assert_equal "$(report 'holder.acquired_at[0].label')" \
		"grab $(location_of lock-cases.c grab)"
	run -0 weft report locks
	assert_line --regexp "locked in +grab $(location_of lock-cases.c grab)"
}

@test "a helper's tail call does not make its callers those of the function that took the lock" {
	record_case tail_called_helper

	assert_equal "$(holder_functions)" "close_up tail_called_helper run_cases main"
	assert_report 'holder.acquired_at[0].function == "grab"'
}

@test "a lock taken by trylock, and released out of order in a callee, shows where it was taken" {
	record_case out_of_order

	assert_equal "$(holder_functions)" "out_of_order run_cases main"
	assert_equal "$(holder_line)" "$(line_of lock-cases.c 'first of two')"
}

@test "a recursive mutex is held from its outermost lock to its outermost unlock" {
	record_case recursive

	assert_report '.locks[0] | threads | length == 1'
	assert_equal "$(holder_line)" "$(line_of lock-cases.c outermost)"
}

@test "calls that fail at once are not waits" {
	record_case own_mutex

	assert_report '.locks | map([.waits, .failed_tries]) == [[0, 1]]'
	run -0 weft report locks
	assert_output --partial "no contention"
}

@test "a wait that times out is blamed on the thread that still holds the lock" {
	record_case time_out

	assert_report '.locks[0] | .waits == 1 and .unfinished_waits == 0 and (.holders | length) == 1'
	assert_equal "$(holder_line)" "$(line_of lock-cases.c outlasts)"
}

@test "a condition wait ends one hold and begins another, and its idleness is no wait" {
	record_case condition

	assert_report '.locks[0].waits == 2'
	assert_equal "$(report -c '[.locks[0].holders[] | select(.kind == "thread")
		| [.stack[0].line, .stack[1].function, .blame_ns >= 30e6]] | sort')" \
		"[[$(line_of lock-cases.c 'before idling'),\"condition\",true],[$(line_of lock-cases.c retakes),\"condition\",true]]"
	assert_report 'all(.locks[0].waiters[]; .stack[0].function == "take_briefly")'
}

@test "a hold that ends in a condition wait that never returns still has its place" {
	record_case endless_condition

	assert_equal "$(holder_line)" "$(line_of lock-cases.c 'last hold')"
	assert_report '.locks[0].holders | any(.kind == "thread" and .blame_ns >= 30e6)'
}

@test "a stack deeper than the limit keeps its innermost frames, and says so" {
	record_case deep

	assert_report 'holder | .stack_truncated and (.stack | length) >= 128
		and .stack[0].function == "drop" and .stack[-1].function == "descend"'
	run -0 weft export --format=folded --metric=lock-blame
	assert_line --regexp '^\[truncated\];descend;'
}

@test "a stack goes on through a signal handler" {
	record_case in_handler

	assert_regex "$(holder_functions)" "^unlock_last tail_call on_signal .* in_handler run_cases main$"
}

@test "equal addresses in forked processes are different locks" {
	record_case forked

	assert_report '.locks | map([.name, .waits]) == [["lock", 1], ["lock", 1]]
		and .[0].address == .[1].address and .[0].pid != .[1].pid'
}

@test "locks are ranked by time waited, and named by symbol where they have one" {
	address=$(weft record -- "$PROGRAMS/lock-cases" places)

	assert_equal "$(report -c '.locks | sort_by(-.waits) | map([.name, .waits])')" \
		"[[\"mutex initialized in places $(location_of lock-cases.c initializes)\",3],[\"queue.lock\",2],[\"lock\",1]]"
	assert_report '.locks | . == sort_by(-.wait_ns)'
	assert_equal "$(report '.locks | max_by(.waits).address')" "$address"
	assert_report 'all(.locks[]; .longest_ns >= 100e6 and .p99_ns == .longest_ns and .wait_ns >= .waits * 100e6)'
}

@test "a library loaded where another was gets its own names" {
	build plugin -shared -fPIC -DHOLDER=first_holder
	mv "$PROGRAMS/plugin" first.so
	build plugin -shared -fPIC -DHOLDER=other_holder
	mv "$PROGRAMS/plugin" second.so
	record_case plugins
	mkdir elsewhere && mv weft.trace elsewhere && cd elsewhere

	assert_equal "$(report -c '[.locks[0].holders[] | select(.kind == "thread").stack[0]
		| [.function, (.module | split("/")[-1])]] | sort')" \
		'[["first_holder","first.so"],["other_holder","second.so"]]'
}

@test "a burst of waits is packed, and every one is counted" {
	record_case burst

	assert_report '.locks[0].waits == 2000'
	assert_holders_known
	trace_dropin pthread-wrapper "$PROGRAMS/lock-cases" burst
	assert_report '.complete and .locks[0].waits == 2000'
}

@test "a mutex that four threads fight over has next to no unknown holders" {
	record_case hot

	assert_holders_known
	assert_report '.locks[0].waiters[0].stack[0].function == "hammer"'
}

@test "python's threads wait for SQLite's mutex, and the holders are known" {
	weft record -- /usr/bin/python3 "$TESTS/programs/queries.py"

	assert_report '.complete and any(.locks[].waiters[].stack[0].module; test("libsqlite3"))'
	assert_holders_known
}

@test "the sqlite3 shell has no contention" {
	weft record -- sqlite3 :memory: 'with recursive n(i) as (select 1 union all select i + 1 from n
		where i < 50000) select count(*) from n'

	assert_report '.complete and .locks == [] and .threads == 1'
}

@test "another library that wraps mutexes still sees every call" {
	build counting-wrapper -shared -fPIC

	run -0 --separate-stderr weft record -- \
		sh -c 'LD_PRELOAD=$LD_PRELOAD:$0 exec "$1" places' "$PROGRAMS/counting-wrapper" "$PROGRAMS/lock-cases"

	assert_line "12 12"
	assert_report '.locks | map(.waits) | sort == [1, 2, 3]'
}
