#!/usr/bin/env bats
# When the collector or an LTTng daemon fails, the program finishes, `weft record` returns its
# status, and the report says what is missing. Each test has a daemon of its own to break.
# shellcheck disable=SC2016 # Variables in single quotes are for another shell.

load ../helpers/record

setup_file() { build_recorded contend overflow; }
teardown_file() { :; }

setup() {
	enter_test
	start_daemon
}

teardown() {
	leave_test
	stop_daemon
}

consumer_pid() {
	pgrep -x -P "$(daemon_pid)" lttng-consumerd
}

# fail_midway SIGNAL PID-COMMAND: sets $VICTIM, and lets the program finish.
fail_midway() {
	start_contending
	wait_until has_waits_on_disk
	VICTIM=$("$2")
	if [[ $1 == KILL && $2 == collector_pid ]]; then
		signal_between_events KILL "$VICTIM"
	else
		kill "-$1" "$VICTIM"
	fi
	[[ $1 == STOP ]] || wait_until has_ended "$VICTIM"
	# The user is told while the program is still running.
	[[ $1 == STOP ]] || wait_until test -s messages
	touch go
	assert_recorder_exits 7
}

# assert_incomplete TEXT: the last message and the report both have the text, and the
# waits from before the failure are in the trace.
assert_incomplete() {
	assert_regex "$(<messages)" "is incomplete: .*$1"
	assert_missing recording-failed "$1"
	has_waits_on_disk
}

@test "the collector is killed" {
	fail_midway KILL collector_pid

	assert_incomplete 'the collector died'
	assert_missing cut-short "pid $TRACED"
	has_no_session
}

@test "the collector gets SIGTERM" {
	fail_midway TERM collector_pid

	assert_incomplete 'the collector was told to end'
	has_no_session
}

@test "the collector is killed, and the program goes on to fork and exec" {
	start_recording "$CONTEND" announce=pid await=go fork "system=$PROGRAMS/record/overflow ring" exit=7
	wait_until test -e pid

	signal_between_events KILL "$(collector_pid)"
	touch go

	assert_recorder_exits 7
	assert_missing recording-failed 'the collector died'
}

@test "the collector is stopped, and is woken when the program ends" {
	start_recording "$CONTEND" announce=pid await=go wait fork wait "system=$CONTEND" exit=7
	wait_until test -e pid

	kill -STOP "$(collector_pid)"
	touch go

	assert_recorder_exits 7
	assert_waits 3
	has_no_session
}

@test "the collector is stopped while record waits for a daemonized child" {
	start_recording "$CONTEND" daemon announce=pid until=go
	wait_until grep -q 'waiting for' messages
	wait_until has_waits_on_disk
	kill_afterwards "$(<pid)"

	signal_between_events STOP "$(collector_pid)"

	assert_recorder_exits 0
	assert_incomplete 'the collector did not answer'
	refute has_ended "$(<pid)"
	has_no_session
}

@test "the session daemon is killed" {
	fail_midway KILL daemon_pid

	assert_incomplete 'LTTng'
	assert_missing cut-short "pid $TRACED"
	weft record "$CONTEND" 3>&-
	assert_waits 1
}

@test "the session daemon is stopped" {
	fail_midway STOP daemon_pid

	assert_incomplete 'did not answer'
	kill -CONT "$VICTIM"
	wait_until has_no_session
}

@test "the session daemon is stopped before the recording" {
	kill -STOP "$(daemon_pid)"

	run -125 timeout 60 weft record touch ran

	assert_output --partial 'did not answer'
	assert [ ! -e ran ]
	assert [ ! -e weft.trace ]
	kill -CONT "$(daemon_pid)"
	wait_until has_no_session
}

@test "the consumer is killed" {
	fail_midway KILL consumer_pid

	assert_incomplete 'consumer daemon is gone'
	assert_missing cut-short "pid $TRACED"
	has_no_session
}

@test "the consumer is killed before it has written anything" {
	run -7 weft record sh -c 'kill -KILL "$(pgrep -P "$0" lttng-consumerd)"; exit 7' "$(daemon_pid)"

	assert_missing recording-failed 'consumer daemon is gone'
	run -0 weft report
	assert_line --index 0 --regexp '^sh -c .*incomplete'
}

@test "the consumer is stopped" {
	fail_midway STOP consumer_pid

	assert_incomplete 'did not answer'
	assert_missing cut-short "pid $TRACED"
	kill -CONT "$VICTIM"
	wait_until has_no_session
}

@test "the consumer is stopped until LTTng's buffers overflow" {
	flood() {
		weft record sh -c 'consumer=$(pgrep -P "$(cat "$LTTNG_HOME/.lttng/lttng-sessiond.pid")" consumerd)
			kill -STOP "$consumer"
			for i in 1 2 3; do "$PROGRAMS/record/overflow" ring; done
			kill -CONT "$consumer"
			exit 7' 2>messages || echo $? >status
	}

	# weft sizes the buffers to fit /dev/shm, so a small one makes them overflow.
	with_small_tmpfs /dev/shm "$((2 * $(nproc --all) + 4))m" flood

	assert_equal "$(<status)" 7
	assert_incomplete 'consumer daemon was stuck'
}

@test "the user destroys the recording's session" {
	start_contending
	wait_until has_waits_on_disk

	lttng destroy "$(sessions)"
	wait_until grep -q 'session ended' messages
	touch go

	assert_recorder_exits 7
	assert_incomplete 'session ended before the program did'
}
