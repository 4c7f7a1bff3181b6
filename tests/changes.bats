#!/usr/bin/env bats
# What weft diff calls a change, and which stack weft check blames for growth.

load helpers

setup_file() {
	start_daemon
	build two-blocks
}

# summary FILE METRIC RUN-MS VALUE: of a run in which one function has all of one metric.
summary() {
	jq -n --arg metric "$2" --argjson run "$3" --argjson value "$4" '
		(if $metric | test("wait$|time|cpu") then $value * 1e6 | round else $value end) as $value
		| (if $metric == "cpu" then 4000000 else 0 end) as $tick
		| {format: "weft-summary", version: 1, command: "app", selection: "",
			duration_ns: ($run * 1000000),
			locks: [select($metric == "lock-wait") | {name: "lock", wait_ns: $value, waits: 1}],
			metrics: {($metric): {sampled: ($tick > 0), tick_ns: $tick, interval_bytes: 0, gaps: [],
				stacks: [{stack: "main;work", owner: "work", value: $value, variance: ($value * $tick)}]}}}' >"$1"
}

# verdict METRIC RUN-MS BEFORE AFTER: times are in milliseconds.
verdict() {
	summary before.json "$1" "$2" "$3"
	summary after.json "$1" "$2" "$4"
	weft diff before.json after.json | sed -n 4p
}

@test "what two runs of one program differ by is no change" {
	for figures in 'lock-wait 200 0.016 2.6' 'lock-wait 80 25 0.1' 'lock-wait 1000 800 1100' \
		'cpu 250 72 124' 'cpu 10000 10000 11000' 'call-time 100 40 60' 'other-wait-count 100 3 23' \
		'alloc-count 100 100000 100030' 'peak-bytes 100 1000000 1030000'; do
		# shellcheck disable=SC2086
		assert_equal "$figures: $(verdict $figures)" "$figures: no change"
	done
}

@test "a change counts only if it is material beside the run's length" {
	assert_equal "$(verdict lock-wait 1000 10 300)" 'worse: lock-wait'
	assert_equal "$(verdict lock-wait 60000 10 300)" 'no change'
}

@test "a real change shows" {
	for figures in 'lock-wait 200 0.1 60' 'lock-wait 5000 1000 2000' 'cpu 250 100 220' \
		'cpu 13000 10000 13000' 'call-time 200 50 150' 'other-wait-count 100 20 200' \
		'alloc-count 100 100 105' 'live-bytes 100 0 1' 'peak-bytes 100 1000000 1100000'; do
		read -r metric run before after <<<"$figures"
		assert_equal "$(verdict "$metric" "$run" "$before" "$after")" "worse: $metric"
		assert_equal "$(verdict "$metric" "$run" "$after" "$before")" "better: $metric"
	done
	assert_equal "$(weft diff --json before.json after.json | jq -r .verdict)" better
}

# blamed BASELINE: prints the program, the line and the baseline of each stack that grew.
blamed() {
	weft check --json --baseline="$1" --max-growth alloc-bytes=5% | jq -r '.limits[0].stacks[]
		| select(.value > 1e6) | [(.stack[0] | (.module | split("/")[-1]), .line), .baseline] | join(" ")'
}

@test "functions of one name in different executables are different" {
	first=$(line_of two-blocks.c first)
	gcc -O2 -g "$TESTS/programs/two-blocks.c" -o one
	gcc -O1 -g "$TESTS/programs/two-blocks.c" -o other
	weft record -- sh -c './one 1; ./other 32'
	weft diff --save=before.json

	for size in 16 32; do
		weft record -- sh -c "./one $size; ./other 32"
		assert_equal "$(blamed before.json)" "one $first 1048576"
	done
	run -0 weft diff before.json --metric=alloc-bytes
	assert_line --regexp '^main \[one\] +1\.0 MiB +32\.0 MiB .* worse$'
	refute_output --partial '[other]'
}

@test "of two lines in one function the new one is blamed, with an old baseline or a new name too" {
	second=$(line_of two-blocks.c second)
	cp "$PROGRAMS/two-blocks" renamed
	weft record -- "$PROGRAMS/two-blocks" 32
	weft diff --save=before.json
	jq 'del(.metrics[].stacks[].program)' before.json >old.json

	for size in 16 64; do
		weft record -- ./renamed 32 $size
		for baseline in before.json old.json; do
			assert_equal "$(blamed $baseline)" "renamed $second 0"
		done
	done
}

@test "a function's share of the peak is not cleared by another process's higher peak" {
	build budget
	SETUP_BLOCKS=1 weft record -- sh -c "'$PROGRAMS/two-blocks' 32; '$PROGRAMS/budget' calm"

	run -2 weft check --under=log_sample --max peak-bytes=0
	assert_output --partial 'choose each process in turn with --pid'
	run -0 weft check --under=log_sample --max peak-bytes=1MiB
}
