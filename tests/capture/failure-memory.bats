#!/usr/bin/env bats
# The arena is full or overwritten, or the trace is cut short.
# shellcheck disable=SC2016 # Variables in single quotes are for another shell.

load ../helpers/record

setup_file() {
	start_daemon
	build_recorded contend overflow scribble
}

# Stops the collector, so that nothing is drained until the program has ended.
overflow_undrained() {
	timeout 60 weft record sh -c 'kill -STOP "$(pgrep -x -P $PPID weft-collector)"; exec "$@"' \
		sh "$PROGRAMS/record/overflow" "$1"
}

# Under the lowest limit on file size that weft accepts, no table can grow.
overflow_without_growth() {
	local kib

	kib=$(prlimit --fsize=1024 weft record true 2>&1 | grep -oP 'at least \K\d+')
	weft record prlimit --fsize=$((kib * 1024)) "$PROGRAMS/record/overflow" "$1"
}

# scribble HOW SEED: the collector finishes in good order, and the report can be made.
scribble() {
	echo "scribble $*"
	run -0 timeout 60 weft record "$PROGRAMS/record/scribble" "$@"
	assert_line --regexp '^weft: (wrote|weft.trace .* is incomplete: some records were dropped)'
	timeout 60 weft report >report.txt
}

largest_stream() {
	find weft.trace -name 'weft_*' ! -name '*.idx' -printf '%s %p\n' | sort -n | sed -n '$s/.* //p'
}

@test "a burst that is larger than a ring loses nothing while the drain runs" {
	weft record "$PROGRAMS/record/overflow" ring

	assert_waits 400000
}

@test "a full ring drops records, and every one is counted" {
	overflow_undrained ring

	assert_missing ring-full
	# A wait is two records.
	assert_report '(.notes[] | select(.code == "ring-full").message | split(": ")[1] | tonumber) / 2
		+ .locks[0].waits - 400000 | fabs <= 1'
}

@test "a stack table that cannot grow loses stacks, and no waits" {
	overflow_without_growth stacks

	# This reads the text report, because the JSON would list every one of the stacks.
	run -0 weft report locks
	assert_line --index 0 --partial incomplete
	assert_line --regexp '^1 +the_lock +mutex .* 8000 '
	assert_line --partial 'stacks dropped because their table was full'
}

@test "a thread table that cannot grow is reported" {
	overflow_without_growth threads

	assert_missing thread-table-full
	assert_report '.locks[0].waits >= 4000'
}

@test "a full launch table is reported" {
	overflow_undrained launches

	assert_missing launch-table-full
}

@test "an arena that is overwritten from end to end is reported" {
	for how in random zeroes ones; do
		for seed in 0 1; do
			scribble "$how" "$seed"
			assert_output --partial 'is incomplete'
			assert_missing arena-damaged
		done
	done
}

@test "an arena that is zeroed before the collector first looks is reported" {
	weft record sh -c 'kill -STOP "$(pgrep -x -P $PPID weft-collector)"; exec "$@"' \
		sh "$PROGRAMS/record/scribble" zeroes 0

	assert_missing arena-damaged
}

@test "sparse changes to an arena harm neither the collector nor the report" {
	for seed in {1..9}; do
		scribble sparse "$seed"
	done
}

@test "one process's damaged arena costs the others nothing" {
	weft record sh -c '"$PROGRAMS/record/scribble" random 0; "$CONTEND" wait wait'

	assert_report '(.processes[-1].pid) as $pid | [.locks[] | select(.pid == $pid).waits] == [2]'
}

@test "a stream that ends inside a packet is read up to there, and is not changed" {
	weft record "$PROGRAMS/record/overflow" ring
	stream=$(largest_stream)
	truncate -s "$(($(stat -c %s "$stream") * 3 / 4 | 1))" "$stream"
	before=$(find weft.trace -type f -exec cksum {} +)
	mkdir temporary

	TMPDIR=$PWD/temporary assert_missing trace-damaged

	has_waits_on_disk
	assert_equal "$(find weft.trace -type f -exec cksum {} +)" "$before"
	rmdir temporary
}

@test "a stream may be cut anywhere" {
	weft record "$CONTEND" wait wait
	stream=$(largest_stream)

	for size in 4000 700 100 85 40 3; do
		truncate -s "$size" "$stream"
		run timeout 60 weft report --all
		assert_regex "$status" '^[01]$'
		assert_output --partial 'the trace is damaged'
	done
}
