#!/usr/bin/env bats
# weft replay: calls, waits and allocations, in place in each thread.

load ../helpers/base
load ../helpers/timeline

setup_file() {
	start_daemon
	build_timeline
}

# outline [OPTION...]: prints the replay's lines without what differs from run to run.
outline() {
	weft replay "$@" >replayed || return
	cut -c25- replayed | sed -E '/^(thread|$)/d; s/thread [0-9]+/thread N/; s/0x[0-9a-f]+/ADDRESS/'
}

# expected_serve LOCK HOLDER: prints the outline that serve() must have.
expected_serve() {
	cat <<-EOF
		serve {
		  prepare
		  + allocate 1234 bytes at ADDRESS in serve $(location_of timeline.c allocates)
		  look_up {
		    * wait for $1 in look_up $(location_of timeline.c waits), held by thread N timeline in $2
		  } look_up
		  - free 1234 bytes at ADDRESS from serve $(location_of timeline.c allocates)
		  prepare
		} serve
	EOF
}

@test "waits and allocations stand in place among the calls" {
	record_timeline compact

	run -0 outline --function=serve

	assert_output "$(expected_serve cache_lock "compact $(location_of timeline.c holds)")"
	run -0 weft replay --no-heap
	assert_line --index 0 --regexp '^ +time +duration  thread [0-9]+ (timeline|reader), process [0-9]+ .*/timeline$'
	assert_line --regexp '^ +[0-9]+\.[0-9]{6} {12}main \{$'
	assert_line --regexp '^ +[0-9]+\.[0-9]{6} +[0-9.]+ m?s  \} main$'
	assert_equal "$(grep -c 'time  duration' <<<"$output")" 2
}

@test "a wait's duration is the report's" {
	record_timeline compact

	waited=$(weft replay | awk '/wait for cache_lock/ { print $2, $3 }')

	run -0 weft report locks
	assert_line --regexp "cache_lock .* $waited "
}

@test "the drop-in's trace replays alike, and its classic events are not shown twice" {
	create_session 'lttng_ust_pthread:*,lttng_ust_statedump:*' vpid vtid ip
	lttng enable-event -u -s "$SESSION" -c main 'weft:*' --exclude weft:calls_profile,weft:calls_tick
	lttng start "$SESSION"
	(with_dropin 'pthread-wrapper libc-wrapper cyg-profile' "$PROGRAMS/timeline" compact)
	end_session

	run -0 --separate-stderr outline --function=serve

	assert_output "$(expected_serve cache_lock "compact $(location_of timeline.c holds)")"
	assert_equal "$(weft replay | grep -c 'wait for cache_lock')" 1
}

@test "a classic trace of LTTng's own helpers replays too" {
	start_session 'lttng_ust_pthread:*,lttng_ust_cyg_profile:*,lttng_ust_statedump:*' vpid vtid ip procname
	(with_stock 'pthread-wrapper cyg-profile' "$PROGRAMS/timeline" compact)
	end_session

	run -0 --separate-stderr outline --function=serve

	assert_output "$(expected_serve cache_lock "compact $(location_of timeline.c holds)" | grep -v ADDRESS)"
}

@test "a wait for another process stands in place, however long the trace goes on" {
	for ending in spike linger; do
		record_timeline share "$ending"

		run -0 outline --function=serve

		assert_output "$(expected_serve "mutex initialized in share $(location_of timeline.c initializes)" "share $(location_of timeline.c shares)")"
	done
}

@test "the filters choose threads, depths, durations and kinds" {
	record_timeline compact

	run -0 outline --thread=reader --depth=1 --no-heap
	assert_output --regexp $'^reader \\{\n  \\* wait for cache_lock [^\n]*\n\\} reader$'
	run -0 outline --min-duration=25ms --function=look_up
	assert_output --regexp $'^look_up \\{\n  \\* wait for cache_lock [^\n]*\n\\} look_up$'
	run -0 outline --no-calls --thread=reader
	assert_equal "$(cut -c1 <<<"$output" | paste -sd '')" '+*-'
	run -0 weft replay --min-duration=10min
	assert_output "weft: nothing in the trace matches"
	run -2 weft replay --no-calls --depth=2
	assert_output --partial "--no-calls leaves nothing for --depth to choose"
}

@test "a window opens and closes the calls that reach out of it" {
	record_timeline compact
	began=$(weft replay | awk '/wait for cache_lock/ { printf "%.0f", $1 * 1e6 }')

	run -0 weft replay --thread=reader --from="$((began + 5000))us" --to="$((began + 25000))us"

	assert_equal "${#lines[@]}" 8
	assert_line --index 1 --regexp ' reader \{$'
	assert_line --index 4 --regexp ' 20.0 ms +\* wait for cache_lock .*\(unfinished\)$'
	assert_line --index 7 --regexp ' 20.0 ms  \} reader \(unfinished\)$'
}

@test "a killed program's calls and wait are unfinished, and its thread's odd name stays text" {
	run -137 record_timeline odd_name die

	run -0 outline --no-heap

	assert_line --regexp '^      \* wait for cache_lock .*, held by thread N \\x1b\[2J.*\\x0a in die .* \(unfinished\)$'
	assert_line '    } look_up (unfinished)'
	assert_line '} main (unfinished)'
	run -1 grep -c $'\e' replayed
}

@test "deep recursion makes short lines that state their depth" {
	record_timeline recurse

	weft replay --no-heap >replayed

	assert_equal "$(grep -c 'descend {$' replayed) $(grep -c '} descend$' replayed)" "99999 99999"
	grep '\[100002\] descend$' replayed
	assert test "$(grep descend replayed | wc -L)" -lt 130
}

@test "a long trace comes in parts, with no call lost" {
	record_timeline many_calls

	weft replay >replayed

	assert_equal "$(grep -c ' prepare$' replayed)" 200000
	assert test "$(grep -c 'time  duration' replayed)" -gt 2
}

@test "a trace with no timeline of calls says how to record one" {
	weft record -- "$PROGRAMS/timeline" compact

	run -1 weft replay
	assert_output "weft: the trace has no timeline of calls, only their totals; record with --calls=trace, or show only the waits and allocations with --no-calls"
	run -0 weft replay --no-calls
	assert_output --partial "wait for cache_lock"
	run -1 weft replay -i "$TESTS/traces/format-1"
	assert_output --regexp '^weft: the trace has no timeline of calls; name functions with --trace, '
}
