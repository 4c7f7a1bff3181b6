#!/usr/bin/env bats
# The metrics of the threads' time in the other commands, and weft check --no-block.

load ../helpers/base
load ../helpers/threads

setup_file() {
	start_daemon
	build thread-times
	build call-once-wait
	cd "$BATS_FILE_TMPDIR" || return
	weft record -o server -- "$PROGRAMS/thread-times" server >clock
	weft record -o real-time -- "$PROGRAMS/thread-times" real_time >switches
}

setup() {
	enter_test
	ln -s "$BATS_FILE_TMPDIR"/{server,real-time,clock,switches} .
}

# folded_total METRIC [OPTION...]
folded_total() {
	weft export --format=folded -i server --metric="$1" "${@:2}" | awk '{ sum += $NF } END { printf "%.0f", sum }'
}

@test "the metrics add up to the report's figures, and have the kind as their innermost frame" {
	assert_times ".wall_ns == $(folded_total wall-time) and .runnable_ns == $(folded_total runnable-time)
		and .blocked_ns + .idle_ns == $(folded_total blocked-time)" -i server
	assert_times ".wall_ns == $(folded_total wall-time --under=handle_request)" -i server --under=handle_request

	run -0 weft export --format=folded -i server --metric=blocked-time

	assert_line --regexp ';serve;handle_request;flush_row;\[sleep\] [0-9]+$'
	assert_line --regexp ';serve;handle_request;await_row;\[condition\] [0-9]+$'
	run -0 weft annotate -i server --metric=blocked-time --context=0 "$TESTS/programs/thread-times.c"
	assert_line --regexp '[0-9.]+ m?s .*/\* flush \*/'
}

@test "check and diff judge the time under a function, from a trace or a summary" {
	run -1 weft check -i server --under=flush_row --max blocked-time=200ms
	assert_line --regexp "flush_row $(location_of thread-times.c flush)"
	run -0 weft check -i server --under=flush_row --max wall-time=10min
	weft diff --save=summary.json server

	for before in server summary.json; do
		run -0 weft diff "$before" server --under=flush_row --json
		assert_equal "$(jq -c '.metrics["blocked-time"] | [.total.change, .total.before > 300e6,
			(.functions | map(select(.self.after > 0).name))]' <<<"$output")" '[0,true,["flush_row"]]'
	done
	run -0 weft diff real-time server --under=flush_row
	assert_line --regexp '^worse: .*blocked-time'
	weft diff --save=narrow.json --under=flush_row server
	run ! weft diff narrow.json server
	assert_output --partial 'was saved with --under=flush_row'
}

@test "--no-block passes only if every switch of the thread is accounted for" {
	# Any thread may block on a lock in the kernel, so the program says whether this one did.
	run weft check -i real-time --no-block --under=quiet_step --thread=a
	if (($(measured switches a) > 0)); then
		assert_regex "$status" '^[012]$'
	else
		assert_success
	fi
	run -1 weft check -i real-time --no-block --under=sleepy_step
	assert_line --regexp "sleepy_step $(location_of thread-times.c 'sleepy step')"
	# A look from outside may have caught it by chance, which proves a breach.
	run weft check -i real-time --no-block --under=secret_step
	assert_regex "$status $output" '^1 BREACH|^2 CANNOT TELL.*gave up the CPU at least [0-9]+ times'
	run -2 weft check -i "$TESTS/traces/format-1" --no-block
}

@test "a baseline with only the waits of pthreads is not breached by the other kinds" {
	weft record --waits=off -o old -- "$PROGRAMS/call-once-wait" 1
	weft record -o new -- "$PROGRAMS/call-once-wait" 1
	weft record -o worse -- "$PROGRAMS/call-once-wait" 3
	weft diff --save=old.json old
	weft diff --save=new.json new

	for baseline in old old.json; do
		run -2 weft check -i new --baseline=$baseline --max-growth lock-wait-count=0
		assert_output --partial "the trace's other 1 cannot be compared"
		run -0 weft check -i new --baseline=$baseline --max-growth lock-wait-count=1
		run -1 weft check -i worse --baseline=$baseline --max-growth lock-wait-count=1
		run -2 weft check -i new --baseline=$baseline --max-growth blocked-time=1min
	done
	for new in new new.json; do
		run -0 weft check -i old --baseline=$new --max-growth lock-wait-count=0
		run -0 weft diff old.json $new --json
		assert_equal "$(jq -c '[.metrics["lock-wait-count"].total.verdict, (.locks | length),
			.metrics["blocked-time"].total.verdict, any(.notes[]; test("other 1 of lock-wait-count"))]' \
			<<<"$output")" '["same",1,"incomparable",true]'
	done
}
