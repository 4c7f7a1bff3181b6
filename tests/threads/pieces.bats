#!/usr/bin/env bats
# The threads' time in a part of a run: one process, a snapshot, a chunk and the window of weft top.

load ../helpers/base
load ../helpers/threads

setup_file() {
	start_daemon
	build thread-times
}

teardown() {
	touch stop
	leave_test
}

# The workers' row lock is their first wait, and their wait for work is idle.
ROW_LOCK_LEADS='adds_up and .unexplained_ns <= 0.05 * .wall_ns
	and (pool("serve") | .thread_count == 4 and first_wait.object == "row_is_free")
	and time_in("idle"; "await_job") > 5 * time_in("blocked"; "await_job")'

# Returns once the server has served a whole burst of requests since this call.
await_burst() {
	for _ in 1 2; do
		rm -f served
		wait_until test -e served
	done
}

@test "several processes get a table, and --pid chooses one" {
	weft record -- sh -c "$PROGRAMS/thread-times server & echo \$! >pid; $PROGRAMS/thread-times loops; wait"

	assert_times 'all(.processes[]; adds_up) and .wall_ns == ([.processes[].wall_ns] | add)
		and (.processes | map(select(.thread_count == 6)) | length) == 2'
	# The shell's children call exec, which makes no new thread.
	assert_report '.threads == 13 and .thread_time.thread_count == 13'
	assert_times "([.pools[].pid] | unique) == [$(<pid)] and $ROW_LOCK_LEADS" --pid="$(<pid)"
	run -0 weft report threads
	assert_line --regexp '^PROCESSES +pid +wall +running '
	assert_line --regexp "^[0-9]+ +thread-times +$(<pid) "
}

@test "a snapshot and weft top explain threads that began before them" {
	in_background weft record --flight-recorder=2MiB -- "$PROGRAMS/thread-times" endless_server
	recorder=$PID
	await_burst
	in_background weft top -d 300ms >frames

	wait_until grep -Eq 'condition row_is_free +await_row ' frames
	wait_until grep -Eq 'blocked/s +waits/s +THREADS +[0-9.]+ running, .* [2-6]\.[0-9] idle' frames
	in_background weft top -d 300ms --under=serve --idle=flush_row --not-idle=await_jab >narrowed
	wait_until grep -Eq 'condition has_job +await_job ' narrowed
	snapshot=$(weft snapshot)
	touch stop
	assert_exits "$recorder" 0

	assert grep -Eq '^--not-idle: .* did you mean await_job' narrowed
	refute grep -Eq 'sleep +flush_row|HEAP' narrowed
	assert_times "$ROW_LOCK_LEADS" -i "$snapshot"
}

has_two_chunks() {
	(($(find weft.trace -name .weft-piece | wc -l) >= 2))
}

@test "a later chunk stands alone" {
	in_background weft record --rotate-time=1s -- "$PROGRAMS/thread-times" endless_server
	wait_until has_two_chunks
	touch stop
	assert_exits "$PID" 0

	second=$(find weft.trace -name .weft-piece -printf '%h\n' | sort | sed -n 2p)
	assert_times "$ROW_LOCK_LEADS" -i "$second"
}
