#!/usr/bin/env bats
# What becomes of a recording's folder when the next recording begins, and before it has ended.

load ../helpers/steps

setup_file() {
	start_daemon
	build steps
}

STEPS=$PROGRAMS/steps

@test "crash snapshots survive any number of restarts, under the paths that were printed" {
	for _ in 1 2; do
		run -134 weft record --flight-recorder -- "$STEPS" allocate crash
		crashes+=("$(grep -o 'weft.trace/snapshots/.*-crash-[0-9]*' <<<"$output")")
	done
	for _ in 1 2 3; do
		run -0 weft record --flight-recorder -- "$STEPS" allocate
		assert_output --partial 'keeps 2 earlier snapshots'
	done
	# This recording is begun and then abandoned.
	printf '#!/nowhere\n' >not-a-program && chmod +x not-a-program
	run -127 weft record --flight-recorder -- ./not-a-program

	assert_equal "$(echo weft.trace/snapshots/*)" "${crashes[*]}"
	for crash in "${crashes[@]}"; do
		assert_allocator make_blocks -i "$crash"
	done
}

@test "crash snapshots that go with weft.trace.old are reported when they are removed" {
	run -134 weft record --flight-recorder -- "$STEPS" crash
	run -0 weft record -- "$STEPS"
	refute_output --partial removed
	assert [ -d weft.trace.old/snapshots/*-crash-1 ]

	run -0 weft record -- "$STEPS"

	assert_output --partial 'weft.trace.old, which had 1 snapshot of a crash'
}

@test "a report on a recording in progress says so, and blames no daemon" {
	start_recording "$STEPS" allocate touch=ready until=go
	wait_until test -e ready
	says_so() {
		run weft report --all
		assert_output --partial "still being written by 'weft record'"
		refute_output --regexp 'killed|not CTF|damaged'
	}

	says_so
	wait_until weft report --json >/dev/null 2>&1
	says_so
	run -2 weft check --no-deadlock

	touch go
	assert_recorder_exits 0
	assert_report '.complete and (has_note("still-writing") | not)'
}

@test "a report on a session of one's own suggests stopping or rotating it, until it is stopped" {
	start_session 'weft:*'
	advice="first run 'lttng stop $SESSION', or 'lttng rotate $SESSION'"
	mkdir -p weft.trace
	run -1 weft report
	assert_output --partial "$advice"

	(with_dropin libc-wrapper "$STEPS" allocate)
	run weft report
	assert_output --partial "$advice"
	refute_output --regexp 'killed|not CTF|damaged'

	lttng rotate "$SESSION"
	assert_allocator make_blocks -i weft.trace/archives/*
	assert jq -e "$JQ_TERMS"' has_note("still-writing") | not' report.json

	lttng stop "$SESSION"
	assert_report '.complete and (has_note("still-writing") | not)'
}

@test "a trace whose session daemon was killed between two rotations moves to .old" {
	as_recorder weft record --rotate-time=200ms -- "$STEPS" allocate until=go 2>messages
	has_chunks() { (($(find weft.trace/archives -name metadata 2>/dev/null | wc -l) >= 2)); }
	wait_until has_chunks
	daemon=$(daemon_pid)
	mapfile -t consumers < <(pgrep -P "$daemon")
	kill -KILL "$daemon" "${consumers[@]}"
	touch go
	assert_recorder_exits 0
	left=$(ls -A weft.trace)
	assert_regex "$left" '[0-9]{8}T[0-9]{6}|\.tmp_'

	run -0 weft record -- "$STEPS" allocate

	assert_allocator make_blocks
	assert_equal "$(ls -A weft.trace.old)" "$left"
}
