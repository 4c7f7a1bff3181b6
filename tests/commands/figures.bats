#!/usr/bin/env bats
# Figures are honest about their precision, and no name breaks the text around them.

load ../helpers/base

setup_file() {
	start_daemon
	build steady-heap
	weft record --cpu=1000 -o "$BATS_FILE_TMPDIR/sampled" -- "$PROGRAMS/steady-heap"
}

setup() {
	enter_test
	ln -s "$BATS_FILE_TMPDIR/sampled" .
}

@test "a sampled peak has a range that holds the truth, and check decides only outside it" {
	ln -s sampled weft.trace

	assert_report '.heap | .peak_bytes_low <= 1048576 and .peak_bytes_high >= 1048576
		and .errors.peak_bytes >= .peak_bytes_high - .peak_bytes
		and (.over_time.bytes | max) == .peak_bytes'
	run -0 weft report heap
	assert_line --regexp 'peak ~[0-9.]+ MiB \(1\.0 MiB to [0-9.]+ MiB\)'
	run -2 weft check --max peak-bytes=1MiB
	run -2 weft check --max peak-bytes=1GiB
	assert_line --regexp '^CANNOT TELL +peak-bytes: ~[0-9.]+ MiB \+-[0-9]'
	# The blocks of the exact start prove this much, but not which function had the peak.
	run -1 weft check --max peak-bytes=1023KiB
	run -2 weft check --under=main --max peak-bytes=0
}

@test "every output marks an estimate with a tilde" {
	run -0 weft report --all -i sampled
	assert_output --regexp 'HEAP +~[0-9,]+ \+-[0-9]+% allocations'
	assert_output --partial 'live at exit ~0 bytes'
	assert_line --regexp '^CPU +~[0-9]'
	assert_line --regexp '^1 .* ~[0-9.]+ m?s +[0-9]+% +~[0-9.]+ m?s +[0-9]+%$'
	for metric in alloc-bytes cpu; do
		run -0 weft annotate -i sampled --metric=$metric steady-heap.c
		assert_line --regexp "^$metric +~[0-9]"
		assert_line --regexp '% +~[0-9.]+ [a-zA-Z]+ +~[0-9.]+ [a-zA-Z]+ +[0-9]+  .*malloc'
		run -0 weft diff sampled sampled --metric=$metric
		assert_line --regexp "^$metric +~[0-9.]+ [a-zA-Z]+ +~[0-9]"
		run -0 weft export -i sampled --format=folded --metric=$metric
		assert_line "weft: $metric is estimated from samples"
	done
	weft report -i sampled --html=page.html
	run -1 grep -c '≈\|±' page.html
	weft export -i sampled --format=perfetto -o timeline
	grep -aq 'heap (estimated)' timeline
}

@test "long names and paths fit the width in every text" {
	local long command

	long=$(printf 'long_path_%.0s' {1..15})
	mkdir -p "$long"
	cp "$TESTS/programs/long-names.cpp" "$long/$long.cpp"
	g++ -O2 -g -pthread -finstrument-functions "$long/$long.cpp" -o "$long/$long"
	weft record --cpu --locks=all --calls=trace -- "$long/$long"
	weft record -o "$long/other" --cpu --calls=trace -- true

	for command in report 'report locks' 'report heap' 'report calls' 'report cpu' \
		'report cpu --all-frames' 'report --function=the_f*' annotate "diff $long/other" \
		'check --no-alloc --no-lock-wait'; do
		read -ra words <<<"$command"
		run weft "${words[@]}"
		assert_equal "$status" "$([[ $command == check* ]] && echo 1 || echo 0)"
		assert_output --regexp 'the_function_|the_lock_|long_path_'
		# A note stays on one line, so that a script can search for it.
		assert_equal "$command: $(sed '/^NOTES/,$d' <<<"$output" | awk 'length > 100')" "$command: "
	done
	run -0 weft report heap
	assert_output --regexp 'Builder<\.\.\.>::build'
	run -0 weft replay --no-heap --depth=2
	assert_line --regexp '  Builder<\.\.\.>::build'
	assert_equal "$(grep -v 'wait for' <<<"$output" | awk 'length > 100')" ''
}

@test "a timeline says what its options left out" {
	build budget
	WAITS=3 weft record --waits=off -- "$PROGRAMS/budget" unnamed

	run -0 weft export --format=perfetto -o whole
	refute_output --partial 'left out'
	run -0 weft export --format=perfetto -o part --from=1us --to=1h --min-duration=1h
	for text in '--from left out the first 1.00 us' '--to left out all after 3600 s' \
		'--min-duration left out what took less than 3600 s: 0 calls, '; do
		assert_line --partial "weft: $text"
		grep -aqF -- "$text" part
	done
	assert_line --regexp ' [3-6] waits and 3 holds$'
}
