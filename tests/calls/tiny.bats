#!/usr/bin/env bats
# Tiny functions drop to counting only, and every command says so.
# shellcheck disable=SC2016 # The dollars in single quotes are for jq.

load ../helpers/base
load ../helpers/calls

setup_file() {
	start_daemon
	build tiny-calls -finstrument-functions
	export COUNTED=$BATS_FILE_TMPDIR/counted TIMED=$BATS_FILE_TMPDIR/timed
	weft record -o "$COUNTED" -- "$PROGRAMS/tiny-calls" plain
	weft record -o "$TIMED" --time-all -- "$PROGRAMS/tiny-calls" plain
}

@test "tiny functions are counted exactly, and reports do not say that they take no time" {
	assert_equal "$(counts -i "$COUNTED" | xargs)" 'main 1 main;loop 1 main;loop;wrapper 2000000 main;loop;wrapper;tiny 2000000'
	assert_equal "$(calls -i "$COUNTED" '[.functions[] | select(.untimed_calls > 0).function] | sort | join(" ")')" 'tiny wrapper'
	assert_equal "$(jq '.complete and (.notes[] | select(.code == "counted-only").message | test("tiny, wrapper"))' report.json)" true

	run -0 weft report calls -i "$COUNTED"
	assert_line --regexp '^[0-9]+ +tiny +tiny-calls.c:[0-9]+ +2,000,000 +(untimed|>=)'
	assert_line --regexp '^ +tiny +tiny-calls.c:[0-9]+ +2,000,000 +(untimed|>=)'

	run -0 weft annotate -i "$COUNTED" --metric=call-time tiny-calls.c
	assert_line --regexp '(counted only|>=).* TINY'

	for format in folded pprof; do
		run -0 weft export -i "$COUNTED" --format=$format --metric=call-time -o exported
		assert_output --partial 'counted only: tiny, wrapper'
	done
}

@test "--time-all and --calls=trace time every call" {
	assert_equal "$(calls -i "$TIMED" '"\(.calls) \(.untimed_calls)"')" '4000002 0'

	weft record --calls=trace -- "$PROGRAMS/tiny-calls" plain
	assert_equal "$(calls '"\(.untimed_calls) \(.durations[] | select(.name == "tiny").count)"')" '0 2000000'

	run -2 weft record --time-all --calls=tick -- true
	assert_output --partial 'times no call'
}

@test "check cannot pass on a time that was not measured" {
	weft check -i "$TIMED" --under=tiny --max=call-time=1000s
	weft check -i "$COUNTED" --under=loop --max=call-time=1000s
	weft check -i "$COUNTED" --under=tiny --max=call-count=2000000

	run -2 weft check -i "$COUNTED" --under=tiny --max=call-time=1000s
	assert_output --partial 'tiny was counted only'
}

@test "diff does not take a function that was counted only for a faster one" {
	weft diff --save=counted.json "$COUNTED"

	run -0 weft diff --json --metric=call-time "$TIMED" counted.json
	assert_equal "$(jq '.metrics["call-time"].functions[] | select(.name == "tiny").self
		| .untimed_calls_before == 0 and .untimed_calls_after > 0' <<<"$output")" true

	run -0 weft diff --json --metric=call-time counted.json counted.json
	assert_equal "$(jq -r '"\(.verdict) \(.metrics["call-time"].functions[] | select(.name == "tiny").self.verdict)"' <<<"$output")" \
		'same incomparable'

	run -0 weft diff --json --metric=call-time --under=tiny "$TIMED" counted.json
	assert_equal "$(jq -r .verdict <<<"$output")" incomparable
}

@test "a tiny function keeps the time of its rare slow path, even if that never returns" {
	local filter='.functions | INDEX(.function) | [
		(.rarely_sleeps | .calls == 2000000, .untimed_calls > 0, .self_ns > 100e6, (.counted_only | not)),
		(.rarely_calls_big | .calls == 2000000, .untimed_calls > 0, .inclusive_ns > 6e6)] | all'

	weft record -- "$PROGRAMS/tiny-calls" rare
	assert_equal "$(calls "$filter")" true
	assert_times_add_up
	assert_equal "$(jq '.calls.inclusive_ns < 1.1 * .duration_ns' report.json)" true

	run -137 weft record -- "$PROGRAMS/tiny-calls" killed
	assert_equal "$(calls "$filter")" true
}

@test "a function that stops being tiny is timed again" {
	weft record -- "$PROGRAMS/tiny-calls" phases

	# Of its calls, 2,000,000 are tiny and the last 1,000,000 are not.
	assert_equal "$(calls --function=grows '.functions[0] | .calls == 3000000 and .untimed_calls > 0
		and .untimed_calls < 2900000 and (.counted_only | not)')" true
}

@test "untimed calls in a signal handler are counted exactly" {
	weft record -- "$PROGRAMS/tiny-calls" storm >printed

	assert_equal "$(calls '.functions | INDEX(.function) | "\(.wrapper.calls) \(.tiny.calls) \(.tiny.untimed_calls > 0)"')" \
		"$(<printed) $(<printed) true"
}

@test "the drop-in stops timing only for a session that records which calls those are" {
	trace_dropin cyg-profile "$PROGRAMS/tiny-calls" plain
	assert_equal "$(calls '"\(.calls) \(.untimed_calls > 0)"')" '4000002 true'

	rm -r weft.trace
	create_session weft:epoch
	lttng enable-event -u -s "$SESSION" -c main 'weft:*' --exclude weft:epoch,weft:call_untimed >/dev/null
	lttng start "$SESSION" >/dev/null
	(with_dropin cyg-profile "$PROGRAMS/tiny-calls" plain)
	end_session
	# Only a timed call has the cost of its hooks taken out, and that is more than a nanosecond.
	assert_equal "$(calls --function=tiny '.functions[0] | .calls == 2000000 and .self_overhead_ns > .calls')" true
	assert_report .complete
}
