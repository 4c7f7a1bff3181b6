#!/usr/bin/env bats
# What weft diff calls a change, and which stack weft check blames for growth.

load ../helpers/base

setup_file() {
	start_daemon
	build two-blocks
}

# summary FILE METRIC RUN-MS VALUE: writes the summary of a run in which one function has all of one
# metric.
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
	SETUP_BLOCKS=1 weft record -- sh -c "'$PROGRAMS/two-blocks' 32; '$PROGRAMS/budget' normal"

	run -2 weft check --under=log_sample --max peak-bytes=0
	assert_output --partial 'choose each process in turn with --pid'
	run -0 weft check --under=log_sample --max peak-bytes=1MiB
}

# lock_rows BEFORE AFTER: prints each lock's name, its program, and its waits on both sides.
lock_rows() {
	weft diff --json "$@" | jq -r '[.locks[] | [.name, .program // empty, .waits.before, .waits.after]
		| join(" ")] | sort[]'
}

@test "locks from one helper are different rows, even if a side has only one of them" {
	name='mutex initialized in create'
	{ yes '' | head -n 9 && cat "$TESTS/programs/helper-locks.c"; } >shifted.c
	gcc -O1 -g -pthread -I"$TESTS/programs" shifted.c -o shifted
	build helper-locks
	weft record -o index -- "$PROGRAMS/helper-locks" 300 0
	weft record -o log -- ./shifted 0 300
	weft record -o both -- ./shifted 1 1
	weft diff --save=index.json index

	assert_equal "$(lock_rows index.json log)" "$name < open_index 1 0"$'\n'"$name < open_log 0 1"
	assert_equal "$(weft diff --json index log | jq -r .verdict)" worse
	assert_equal "$(lock_rows index both)" "$name < open_index 1 1"$'\n'"$name < open_log 0 1"
	assert_equal "$(lock_rows log log)" "$name 1 1"

	jq 'del(.threads) | .locks |= map({name, wait_ns, waits})' index.json >released.json
	assert_equal "$(lock_rows released.json both)" "$name 1 2"
}

@test "a lock that another thread came to first is still the same lock" {
	summary plain.json lock-wait 1000 300
	for first in reader writer; do
		jq --arg first $first '.locks = [.locks[0] | .callers = ("flush", $first)]' plain.json >$first.json
	done

	assert_equal "$(lock_rows reader.json writer.json)" $'lock 1 1\nlock < flush 1 1'
}

@test "locks of one name in different executables are different rows" {
	for name in one other; do
		cp "$TESTS/programs/helper-locks.c" $name.c
		gcc -O2 -g -pthread -I"$TESTS/programs" $name.c -o $name
	done
	weft record -- sh -c './one 1 0; ./other 0 0'
	weft record -- sh -c './one 0 0; ./other 1 0'

	assert_equal "$(lock_rows)" $'mutex initialized in create one 1 0\nmutex initialized in create other 0 1'
}

# queue FILE THREADS RUN-MS WAIT-MS LOCK-WAITS OTHER-WAITS PEAK-KIB [ALLOCATED-KIB]: writes a
# summary.
queue() {
	jq -n '$ARGS.positional as [$threads, $run, $wait, $waits, $others, $peak, $allocated]
		| ($wait * 1e6 | round) as $wait
		| {format: "weft-summary", version: 1, command: "queue", selection: "", threads: $threads,
			duration_ns: ($run * 1000000), locks: [{name: "lock", wait_ns: $wait, waits: $waits}],
			metrics: {"lock-wait": $wait, "lock-blame": $wait, "lock-wait-count": $waits,
				"other-wait-count": $others, "peak-bytes": ($peak * 1024),
				"alloc-bytes": (($allocated // 7900) * 1024)}
			| map_values({sampled: false, tick_ns: 0, interval_bytes: 0, gaps: [],
				stacks: [{stack: "main;work", owner: "work", value: .}]})}' --jsonargs "${@:2}" >"$1"
}

# queue_verdict BEFORE AFTER: each is the figures that queue takes.
queue_verdict() {
	# shellcheck disable=SC2086
	queue before.json $1 && queue after.json $2
	weft diff before.json after.json | sed -n 4p
}

@test "what scheduling does to producers and consumers is no change" {
	# These are successive runs of one program, with two producers and two consumers.
	runs=('92 6.9 4 1685 1540' '73 9.7 7 1998 1430' '112 76.1 735 1517 1362' '105 22.7 326 1134 2355'
		'112 4.3 201 2903 1704' '134 41.2 325 1320 2585' '107 14 17 2448 1690'
		'125 72.7 6912 1163 950' '89 1.6 1 2275 2172')
	for ((i = 1; i < ${#runs[@]}; i++)); do
		assert_equal "$i: $(queue_verdict "5 ${runs[i - 1]}" "5 ${runs[i]}")" "$i: no change"
	done
	assert_equal "$(queue_verdict '5 95 21.7 11 909 1620' '5 149 102.2 1870 995 1965')" 'no change'
}

@test "a real change shows among threads, and one thread's peak has a narrow margin" {
	normal='5 100 10 200 2000 1500'
	assert_equal "$(queue_verdict "$normal" '5 200 400 20000 2000 1500')" 'worse: lock-wait, lock-blame, lock-wait-count'
	assert_equal "$(queue_verdict "$normal" '5 100 10 200 20000 1500')" 'worse: other-wait-count'
	assert_equal "$(queue_verdict "$normal" '5 100 10 200 2000 7000')" 'worse: peak-bytes'
	assert_equal "$(queue_verdict '5 100 1 2 0 0' '5 100 60 2 0 0')" 'worse: lock-wait, lock-blame'
	assert_equal "$(queue_verdict '5 100 0 0 0 1000 1000' '5 100 0 0 0 1400 1400')" 'worse: alloc-bytes, peak-bytes'
	assert_equal "$(queue_verdict '1 100 0 0 0 1000' '1 100 0 0 0 1100')" 'worse: peak-bytes'

	build helper-locks
	weft record -- "$PROGRAMS/helper-locks" 1 0
	weft diff --save=threads.json
	assert_equal "$(jq .threads threads.json)" 2
}
