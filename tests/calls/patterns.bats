#!/usr/bin/env bats
# Which functions --trace and --snapshot-on-call choose, and what they say about the others.
# shellcheck disable=SC2016 # The dollars in single quotes are for jq.

load ../helpers/base
load ../helpers/calls
load ../helpers/patches
load ../helpers/record

setup_file() {
	need_patches
	start_daemon
	build patch-flow -fexceptions
	build patch-thrown
}

@test "a pattern may leave out scopes, name a file, or be undone by --no-trace" {
	weft record --trace=Parser::atom --trace='*::Scope::*@patch-thrown' --trace=' *::s?m ' \
		--no-trace='*~*' --trace=qsort -- env "$PROGRAMS/patch-thrown" >printed

	assert_equal "$(report '.patches.patched[].function' | xargs)" \
		'calculator::Parser::atom calculator::Parser::sum calculator::Scope::Scope'
	assert_equal "$(skipped)" 'qsort: in glibc'
}

@test "a pattern that matches nothing is an error that suggests near names" {
	run -125 weft record --trace=traced_reqeust --trace=traced_leaf --trace='main@libnone' -- \
		"$PROGRAMS/patch-flow" quick

	assert_line --partial "no function matches 'traced_reqeust' (did you mean traced_request?)"
	assert_line --partial "no function matches 'main@libnone'"
	refute_output --partial "'traced_leaf'"
}

@test "the places where a function was inlined are listed, and no limit on calls counts as kept" {
	weft record --trace=inlined_helper --trace=traced_request -- "$PROGRAMS/patch-flow" quick

	assert_equal "$(report '.patches.inlined[] | "\(.function): \(.places)"')" \
		"inlined_helper: traced_request $(location_of patch-flow.c INLINED)"
	assert_note call-inlined inlined_helper
	run -2 weft check --max=call-count=1000
}

@test "an instrumented function is not counted twice" {
	gcc -O2 -finstrument-functions "$TESTS/programs/patch-flow.c" -o instrumented
	weft record --trace=traced_request -- ./instrumented quick

	assert_equal "$(function_counts | grep traced_)" 'traced_request 1'
	assert_equal "$(skipped)" 'traced_request: instrumented'
}

@test "--snapshot-on-call keeps a slow call whole, and ignores a quick one" {
	run -0 weft record --flight-recorder --snapshot-on-call=traced_request:1min --trace=main -- \
		"$PROGRAMS/patch-flow" quick slow
	assert_line --partial 'nothing called for a snapshot'

	run -0 weft record --flight-recorder --snapshot-on-call=traced_request:250ms -- \
		"$PROGRAMS/patch-flow" slow
	assert_line --regexp 'wrote the snapshot .*-call-1$'
	assert_report '.calls.functions[0].inclusive_ns >= 299e6
		and (.patches.patched | map(.function)) == ["traced_request"]'
}

@test "--snapshot-on-call also keeps a call that never ends" {
	record_in_background "$PROGRAMS/patch-flow" --flight-recorder \
		--snapshot-on-call=traced_pause:10ms -- stuck

	wait_until grep -q 'wrote the snapshot .*-call-1$' messages
	kill "$RECORDER"
	assert_recorder_exits 143
	assert_report '.calls.functions[0] | .function == "traced_pause" and .inclusive_ns >= 10e6'
}

@test "weft top passes the patterns on" {
	run weft top -d 100ms --trace=traced_outer --trace=traced_pause -- "$PROGRAMS/patch-flow" slow

	assert_success
	assert_equal "$(report '.patches.patched[].function' | xargs)" 'traced_outer traced_pause'
}

@test "wrong uses of the options are explained" {
	while IFS='|' read -r options message; do
		# shellcheck disable=SC2086
		run -2 weft record $options -- true
		assert_output --partial "$message"
	done <<'END'
--trace=|--trace takes FUNCTION or FUNCTION@FILE
--trace=f@|--trace takes FUNCTION or FUNCTION@FILE
--no-trace=f|--no-trace needs --trace
--trace=f --calls=off|--calls=off
--snapshot-on-call=f:1s|needs --flight-recorder
--flight-recorder --snapshot-on-call=a::b|takes FUNCTION:TIME
--flight-recorder --snapshot-on-call=f:0s|more than 0
--flight-recorder --snapshot-on-call=f:1s --calls=profile|needs --calls=trace
END
}
