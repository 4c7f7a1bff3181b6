#!/usr/bin/env bats
# A service that was started with the drop-in is recorded while it runs.

load ../helpers/service

start_service() {
	in_background with_dropin 'pthread-wrapper libc-wrapper' "$SERVICE" "$@"
	TRACED=$PID
	wait_until test -e ready
}

# Older kernels report how a process ended only until it is reaped. Its parent, sleep, never reaps
# it.
start_unreaped_service() {
	# shellcheck disable=SC2016
	in_background sh -c 'eval "$(weft env)"
		LD_PRELOAD=liblttng-ust-pthread-wrapper.so "$0" serve & exec sleep 600' "$SERVICE"
	wait_until test -e ready
	TRACED=$(pgrep -P "$PID")
}

# attach FOLDER FLAG...: sets $RECORDER.
attach() {
	as_recorder weft record -o "$1" -p "$TRACED" "${@:2}" 2>"$1.messages"
	wait_until grep -q recording "$1.messages"
}

# When it detaches, weft waits only briefly for a process to drain its records.
await_drained_round() {
	local pid

	await_round
	for pid in ${TRACED//,/}; do
		await_drain "$pid"
	done
}

detach() {
	await_drained_round
	kill "$RECORDER"
	assert_recorder_exits 0
}

@test "a running service is recorded again and again, and each trace has its own stacks" {
	start_service serve

	for _ in 1 2; do
		attach weft.trace
		detach

		assert_whole weft.trace
		assert_report 'any(.heap.stacks[]; .stack[0].function == "hold_queue")'
		assert_note still-running
	done
	has_no_session
	refute has_ended "$TRACED"
}

@test "two recordings at once are both whole" {
	start_service serve
	attach first
	first=$RECORDER
	await_round
	attach second
	detach
	RECORDER=$first detach

	assert_whole first
	assert_whole second
}

@test "a session of the user's that joins another has every stack" {
	start_service serve
	attach first
	await_drained_round
	start_session 'weft:*'
	await_round
	detach
	touch stop
	wait "$TRACED"
	end_session

	assert_whole weft.trace
}

@test "a duration ends the recording, and so does the process's end" {
	start_service idle

	run -0 timeout 60 weft record -p "$TRACED" --duration 1s
	assert_report '.complete and (.processes | length) == 1'
	attach weft.trace
	touch stop
	assert_recorder_exits 0
	assert_report '.complete and (has_note("still-running") | not)'
}

@test "a process that is killed is not said to be running, nor its trace to be whole" {
	start_service serve
	attach weft.trace
	await_drained_round

	signal_between_events KILL "$TRACED"
	assert_recorder_exits 0

	assert_missing no-end "pid $TRACED"
	assert_report 'has_note("still-running") | not'
}

@test "the flags choose the modes, and only the named processes are recorded" {
	start_service serve
	other=$TRACED
	rm ready
	start_service serve
	both="$TRACED, $other"
	wanted=$(tr -d " " <<<"$both" | tr , "\n" | sort -n | paste -sd,)
	rm ready
	start_service serve

	TRACED=$both attach weft.trace --locks=all --heap=off
	lttng list "$(sessions)" >/dev/null
	TRACED=$both detach
	assert_equal "$(report '[.processes[].pid] | sort | join(",")')" "$wanted"
	assert_report '.complete and .heap == null and .inversions == []'

	TRACED=$both attach weft.trace --locks=off --heap=exact
	TRACED=$both detach
	assert_report '.complete and .locks == null and .heap.exact'
}

@test "a default recording after a sampled one does not call its heap exact" {
	start_service serve

	for mode in sample auto; do
		attach weft.trace --heap=$mode
		detach
		assert_report '.heap.exact == false'
	done
}

@test "a session that somebody destroys leaves an incomplete recording" {
	start_service serve
	attach weft.trace
	lttng destroy "$(sessions)"
	detach

	assert_missing recording-failed "LTTng's session ended"
}

@test "a daemon that starts after the service still reaches it" {
	(
		new_lttng_home
		trap 'stop_daemon; touch stop' EXIT
		start_service serve

		weft record -p "$TRACED" --duration 1s 3>&-

		assert_report '.complete and (.processes | length) == 1'
	)
}

@test "a flight recorder can be attached, and notices a crash" {
	start_unreaped_service
	attach weft.trace --flight-recorder
	await_drained_round

	assert_whole "$(weft snapshot)"
	signal_between_events KILL "$TRACED"
	assert_recorder_exits 0
	assert [ -d weft.trace/snapshots/*-crash-2 ]
}

@test "what cannot go with -p is refused" {
	run -125 weft record -p 2147483000
	assert_output --partial 'there is no process 2147483000'
	run -2 weft record -p server
	assert_output --partial "-p takes process ids, not 'server'"
	run -2 weft record -p ''
	assert_output --partial 'no process id'
	run -2 weft record -p 1 2
	assert_output --partial 'put several pids in quotes'
	start_service idle
	run -2 weft record -p "$TRACED" --cpu
	assert_output --partial 'cannot go with -p'
	run -2 weft record --duration 1s true
	assert_output --partial '--duration needs -p'
}
