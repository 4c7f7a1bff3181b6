#!/usr/bin/env bats
# What the sampler sees is in every piece of a recording, with -p, and as far as can be in the drop-in.

load ../helpers/sampler

setup_file() {
	start_daemon
	build unwrapped
}

# has_both FOLDER [MS]: it shows for so long the wait inside libc and the call that is still open.
has_both() {
	weft report --json -i "$1" 2>/dev/null | jq -e --argjson least "${2:-1}e6" "$JQ_TERMS"'
		(blocked("read_line") | any(.kind == "pipe" and functions[1] == "from_input"
			and (.object | endswith("/input")) and .time_ns >= $least))
		and (blocked("wait_for_ever") | any(functions[1] == "serve"))
		and .thread_time.thread_count == 2 and pool("server").thread_count == 1' >/dev/null
}

snapshot_has_both() { has_both "$(weft snapshot)"; }

@test "a later chunk has the waits that began before it" {
	with_input weft record --rotate-time=300ms -- "$UNWRAPPED" from_input
	chunks() { compgen -G 'weft.trace/archives/*' | sort -V; }
	# The program may have been slow to start, and the next chunk may be on its way already.
	later=$(($(chunks | wc -l) + 3))
	has_chunks() { (($(chunks | wc -l) > later)); }
	wait_until has_chunks
	echo >&7
	assert_exits "$PID" 0

	assert has_both "$(chunks | sed -n "${later}p")" 100
}

@test "a snapshot has the waits that are still going on" {
	with_input weft record --flight-recorder -- "$UNWRAPPED" from_input

	wait_until snapshot_has_both
	echo >&7
	assert_exits "$PID" 0
}

@test "-p samples a process that has the drop-in, again and again, and leaves nothing in it" {
	with_input with_dropin 'pthread-wrapper libc-wrapper' "$UNWRAPPED" from_input
	is_asleep() { ! grep -qv ') S ' /proc/"$PID"/task/*/stat; }
	wait_until is_asleep
	# Until the drain has seen a thread's start, that start may still become part of a recording.
	await_drain "$PID"
	threads=$(ls "/proc/$PID/task")

	for _ in 1 2; do
		weft record -p "$PID" --duration=1s

		assert has_both weft.trace 500
		assert_report '.thread_time | .running_ns == 0 and .runnable_ns == 0'
		assert_equal "$(events waits_unseen)" ''
	done
	assert_equal "$(ls "/proc/$PID/task")" "$threads"

	weft record -p "$PID" --duration=200ms --waits=off
	assert_equal "$(events '\(waits_on\|thread_start\|thread_clocks\|blocked\)')" ''
	echo >&7
	assert_exits "$PID" 0
}

@test "the plain drop-in has the program's threads and their running time, and says what it lacks" {
	by_dropin "$UNWRAPPED" crowd in_pipe >measured

	# shellcheck disable=SC2016
	assert_report --slurpfile measured measured '[$measured[].long_worker.running // empty] as $own
		| pool("long_worker").running_ns | near($own | add; 0.05)'
	assert_report '.thread_time.thread_count == 1 + 20 + 104 + 1 and pool("short_worker").thread_count == 100'
	assert_report '.thread_time.unexplained | any(.time_ns > 400e6 and (.reason | test("drop-in")))'
}
