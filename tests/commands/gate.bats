#!/usr/bin/env bats
# weft check for a test suite: limits for each executable, baselines of several runs, and floors.

load ../helpers/base

# record_suite TRACE SMALL-KIB [HOLD-MS [COMMAND]]: test-large always has the suite's peak of 32 MiB.
record_suite() {
	weft record --heap=exact --locks=all -o "$1" -- \
		sh -ec "./test-large 1 1 0 32768; ./test-small 5 ${3:-10} 0 $2; ${4:-:}"
}

setup_file() {
	start_daemon
	build shop
	cd "$BATS_FILE_TMPDIR" || return
	for name in test-large test-small test-new; do
		cp "$PROGRAMS/shop" $name
	done
	record_suite run-1 118
	record_suite run-2 128
	record_suite run-3 138
	record_suite grown 16384 100 './test-new 1 1 0 64'
	weft diff --save=gate.json --each-executable run-?
}

setup() {
	enter_test
	ln -s "$BATS_FILE_TMPDIR"/{run-?,grown,gate.json} .
}

# limits STATUS FILTER OPTION...: runs the check, and applies the filter to the limits in its JSON.
limits() {
	run "-$1" --separate-stderr weft check --json "${@:3}"
	output=$(jq -c ".limits | $2" <<<"$output")
}

@test "a small test's growth is caught beside a large one" {
	run -0 weft check -i grown --baseline=gate.json --max-growth peak-bytes=10%

	run -1 weft check -i grown --baseline=gate.json --each-executable --max-growth peak-bytes=10%,100k
	assert_line --regexp '^BREACH +peak-bytes of test-small: 16\.0 MiB, limit .* spread of 3 runs \+ 100\.0 KiB\)$'
	assert_line --regexp '16\.0 MiB +render shop\.c'
	assert_line --regexp '^pass +3 other limits in 4 executables$'
	run -1 weft check -i grown --baseline=gate.json --executable=test-small --max-growth peak-bytes=10%
	run -0 weft check -i grown --baseline=gate.json --executable=test-large --max-growth peak-bytes=10%
	run -0 weft check -i run-3 --baseline=gate.json --each-executable --max-growth peak-bytes=0 --no-deadlock
	(($(wc -c <gate.json) < 10000))
}

@test "a fixed limit applies to each executable too" {
	limits 1 'map(select(.outcome == "breach").executable)' -i grown --each-executable --max peak-bytes=1MiB
	assert_output '["test-large","test-small"]'
}

@test "a longer hold is caught, in the executable that has it" {
	limits 1 'map(select(.outcome == "breach").executable)' -i grown --baseline=gate.json \
		--each-executable --max-growth typical-hold-time=50%,100ms
	assert_output '["test-small"]'
}

@test "a new executable passes only within the floor, and one that is gone is named" {
	run -2 weft check -i grown --baseline=gate.json --executable=test-new --max-growth peak-bytes=10%,63k
	assert_output --partial 'the baseline has no such executable'
	run -0 weft check -i grown --baseline=gate.json --executable=test-new --max-growth peak-bytes=10%,100k

	weft diff --save=more.json --each-executable grown
	run -0 weft check -i run-1 --baseline=more.json --each-executable --max-growth peak-bytes=10%
	assert_line 'weft: in the baseline, but not in the trace: test-new'
}

# Under render, test-small allocates 5 blocks of 118, 128 or 138 KiB: 640 KiB, give or take 50.
@test "several runs allow three standard deviations over their mean, however they are given" {
	weft diff --save=first.json --executable=test-small run-1 run-2
	weft diff --save=all.json --executable=test-small first.json run-3
	weft diff --save=under.json --each-executable --under=render run-?
	for baseline in --baseline=all.json --baseline=under.json '--baseline=run-1 --baseline=run-2 --baseline=run-3'; do
		# shellcheck disable=SC2086
		limits 0 '.[0] | [.runs, (.baseline, .spread, .limit | . / 1024)]' -i run-3 $baseline \
			--executable=test-small --under=render --max-growth alloc-bytes=10%
		assert_output '[3,640,150,854]'
	done
}

@test "a percentage allows at least its floor" {
	small=(-i run-3 --baseline=run-1 --executable=test-small --under=render)

	run -1 weft check "${small[@]}" --max-growth alloc-bytes=1%
	run -1 weft check "${small[@]}" --max-growth alloc-bytes=1%,99KiB
	run -0 weft check "${small[@]}" --max-growth 'alloc-bytes=1%, 100KiB'
	run -0 weft check "${small[@]}" --max-growth alloc-bytes=17%,1
	run -2 weft check "${small[@]}" --max-growth alloc-bytes=1%+5
	assert_output --partial 'with a floor'
}

@test "a baseline that cannot answer says how to make one" {
	weft diff --save=plain.json run-1
	run -2 weft check -i run-2 --baseline=plain.json --each-executable --max-growth peak-bytes=10%
	assert_output --partial 'plain.json has no figures for each executable'
	run -2 weft check -i run-2 --baseline=gate.json --under=render --max-growth peak-bytes=10%
	assert_output --partial 'must be saved with --under too'
	run -0 weft diff gate.json grown
	assert_output --partial 'gate.json has only totals'

	jq '.executables[0].runs = 2000' gate.json >damaged.json
	run -2 weft check -i run-2 --baseline=damaged.json --max-growth peak-bytes=10%
	assert_output --partial 'damaged.json is damaged'
	jq '.runs = 4' gate.json >damaged.json
	run -2 weft check -i run-2 --baseline=damaged.json --max-growth peak-bytes=10%
	assert_output --partial '"by_run" is missing or wrong'
}
