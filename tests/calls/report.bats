#!/usr/bin/env bats
# The views and filters of `weft report calls`, and those of the recording.

load ../helpers/base
load ../helpers/calls

setup_file() {
	start_daemon
	build calls -finstrument-functions
	weft record -o "$BATS_FILE_TMPDIR/jumps" -- "$PROGRAMS/calls" jumps
}

use_jumps() {
	ln -s "$BATS_FILE_TMPDIR/jumps" weft.trace
}

# Prints the depth, function and calls of each row of the tree.
outline() {
	calls "$@" '.tree | map("\(.depth) \(.function) \(.calls)") | sort | join(", ")'
}

@test "the report has a list and a tree, and --all has both" {
	use_jumps

	run -0 weft report calls
	assert_line --regexp '^CALLS .* elapsed +602 calls of 6 functions .* of hooks taken out$'
	assert_line --regexp '^[1-6]  skipped +calls.c:[0-9]+ +200 '
	assert_line --regexp '^      jump +calls.c:[0-9]+ +200 '

	run -0 weft report --all
	assert_line --partial 'BY SELF TIME'
	assert_line --partial TREE

	run -0 weft report calls --flat --sort=calls --top=2
	assert_line --regexp '^2  (skipped|jump) '
	assert_line --partial 'and 4 more'
	refute_line --partial TREE
}

@test "one function's callers and callees come with their lines" {
	use_jumps

	run -0 weft report calls --function=stack_user

	# Its one caller has all of its time, which may be none once the hooks are taken out.
	assert_line --regexp '^jumps +calls.c:[0-9]+ +100 .*( 100%|0 ns +0%)$'
	assert_line --regexp '^leaf +calls.c:[0-9]+ +100 '
	refute_line --partial skipped
}

@test "a filter leaves the time of what it hides with the caller" {
	use_jumps
	total=$(calls .inclusive_ns)

	assert_equal "$(outline --depth=2)" '1 main 1, 2 jumps 1'
	assert_equal "$(jq .calls.inclusive_ns report.json)" "$total"
	assert_equal "$(outline --exclude='sk*' --exclude=leaf)" '1 main 1, 2 jumps 1, 3 stack_user 100'
	assert_equal "$(jq .calls.inclusive_ns report.json)" "$total"
	assert_equal "$(outline --include=stack_user --include=jump)" '1 jump 200, 1 stack_user 100, 2 leaf 100'
	assert_equal "$(outline --include=stack_user --depth=1)" '1 stack_user 100'
}

@test "a name that matches nothing, or a wrong option, is an error" {
	use_jumps

	run -1 weft report calls --function=room
	assert_output --partial "no function 'room' was called"
	run -1 weft report calls --include=room
	assert_output --partial "--include: no function 'room'"
	run -2 weft report calls --sort=size
	assert_output --partial 'choose from: self, inclusive, calls'
	run -2 weft report locks --flat
	assert_output --partial "are for 'weft report calls'"
}

@test "threads are merged, or shown each on its own" {
	weft record -- "$PROGRAMS/calls" threads

	assert_equal "$(calls --per-thread '.threads[] | select(.name == "third") | .calls, (.tree | length)' | xargs)" '5 3'
	assert_equal "$(calls '.threads | length, (map(.calls) | add)' | xargs)" '41 903'
	run -0 weft report calls --per-thread --top=50
	assert_line --regexp '^THREAD [0-9]+ third .* 5 calls$'
}

# leaf() only adds one, which takes far less time than its hooks, unless it is preempted.
records_leaf_as_overhead() {
	weft record -- "$PROGRAMS/calls" brief &&
		[[ $(calls '.functions | INDEX(.function) | .leaf.self_mostly_overhead') == true ]]
}

@test "the hooks' cost is taken out, and a time is marked if that was most of it" {
	wait_until records_leaf_as_overhead

	assert_equal "$(calls '.overhead_per_call_ns > 0')" true
	assert_equal "$(calls '.functions | INDEX(.function) | .leaf.self_overhead_ns >= 100000,
		.afterwards.self_mostly_overhead' | xargs)" 'true false'
}

@test "a recording can stop at a depth, also inside recursion" {
	for mode in profile tick trace; do
		weft record --calls=$mode --depth=4 -- "$PROGRAMS/calls" recursion

		assert_counts 'main 1' 'main;recursion 1' 'main;recursion;descend 1' 'main;recursion;descend;descend 1' \
			'main;recursion;fibonacci 1' 'main;recursion;fibonacci;fibonacci 2' \
			'main;recursion;ping 1' 'main;recursion;ping;pong 1'
		assert_report '.complete and any(.notes[]; .code == "call-depth")'
	done
}

@test "a trace can leave out short calls" {
	weft record --calls=trace --min-duration=40ms -- "$PROGRAMS/calls" brief

	# A busy machine can make any call last long.
	assert_equal "$(calls '.functions | INDEX(.function) | .afterwards.calls, (.leaf.calls // 0) < 100' | xargs)" '1 true'
	assert_equal "$(calls '.functions | all(.inclusive_ns + .inclusive_overhead_ns >= .calls * 40e6)')" true
	assert_report '.complete and any(.notes[]; .code == "call-min-duration")'
}

@test "two parts of a trace add up to the whole" {
	weft record --calls=trace -- "$PROGRAMS/calls" brief
	middle=$(report '.duration_ns / 2 | floor')

	assert_equal "$(($(calls --to="${middle}ns" .calls) + $(calls --from="$((middle + 1))ns" .calls)))" 100003
}

@test "a program without hooks, or with them off, has no section and no event" {
	weft record --calls=off -o off -- "$PROGRAMS/calls" jumps
	weft record -- true

	for trace in off weft.trace; do
		assert_equal "$(calls -i $trace .)" null
		run -0 babeltrace2 $trace
		refute_output --partial weft:call
	done
	run -0 weft report
	refute_output --partial CALLS
	run -0 weft report calls
	assert_line --partial 'not recorded: build with -finstrument-functions'
}

@test "a library's own hooks still see every call" {
	gcc -O2 -shared -fPIC "$TESTS/programs/calls-own-hooks.c" -o libhooks.so
	gcc -O2 -g -pthread -finstrument-functions "$TESTS/programs/calls.c" "$PWD/libhooks.so" -o hooked

	run -0 weft record -- ./hooked inlined

	assert_line '7 entries, 7 exits'
	assert_equal "$(calls .calls)" 7
}

@test "names need no debug information, nor the tree unwind data" {
	gcc -O2 -no-pie -fno-pie -fno-asynchronous-unwind-tables -pthread -finstrument-functions \
		"$TESTS/programs/calls.c" -o bare

	weft record -- ./bare inlined

	assert_counts 'main 1' 'main;outer 2' 'main;outer;inner 2' 'main;outer;inner;leaf 2'
}

@test "the tables of paths and tallies grow" {
	weft record -- "$PROGRAMS/calls" many_paths

	assert_equal "$(calls --function=leaf '"\(.calls) \(.functions[0].calls)"')" '349526 262144'
	assert_equal "$(jq .complete report.json)" true
}

# A filter turns off the reader's loop for the usual steps.
@test "a window around a whole call trace changes no figure" {
	weft record --calls=trace -- "$PROGRAMS/calls" jumps

	assert_equal "$(calls --to=1000s .)" "$(calls .)"
	assert_counts "${JUMPS[@]}"
}
