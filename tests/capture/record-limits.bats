#!/usr/bin/env bats
# weft names a resource limit that prevents a recording, and leaves no daemon running under it.

load ../helpers/record

# Each test has weft start a daemon of its own.
setup_file() { :; }
teardown_file() { :; }

setup() {
	enter_test
	new_lttng_home
}

teardown() {
	leave_test
	stop_daemon
}

# limited 'ULIMIT OPTIONS' COMMAND...
limited() {
	bash -c "ulimit $1 && exec \"\$@\"" - "${@:2}" 3>&-
}

daemon_limit() {
	prlimit --pid "$(daemon_pid)" "--$1" --noheadings --raw --output SOFT
}

@test "a limit that rules out a recording is named before anything is started" {
	for limit in '-v 100000' '-n 16' '-f 1000'; do
		run -125 limited "$limit" weft record -- touch ran

		assert_output --partial "'ulimit $limit', is too low"
		assert [ ! -e ran ]
		assert [ ! -e "$LTTNG_HOME/.lttng" ]
	done
}

@test "a limit that only LTTng's daemons would trip over is named too" {
	run -125 limited '-n 40' weft record -- true

	assert_output --partial "'ulimit -n 40', is too low"
	run -0 weft record -- true 3>&-
}

@test "a daemon that hangs as it starts is killed, and a tight limit is blamed" {
	printf '#!/bin/sh\nsleep 600 &\necho $! >child\nwait\n' | install /dev/stdin sessiond

	LTTNG_SESSIOND_PATH=$PWD/sessiond run -125 limited '-n 500' weft record -- true

	assert_output --regexp "'ulimit -n 500'.*did not start: it hung"
	wait_until has_ended "$(<child)"
}

@test "the daemon does not inherit a soft limit" {
	run -0 limited '-S -n 200 -f 2000000' weft record -- sh -c 'ulimit -n'

	assert_line 200
	assert_equal "$(daemon_limit fsize)" unlimited
	assert_equal "$(daemon_limit nofile)" "$(ulimit -Hn)"
}

@test "a daemon that had to keep a hard limit ends with the recording" {
	run -0 limited '-f 2000000' weft record -- true
	assert_report .complete

	run -0 weft record -- true 3>&-

	assert_equal "$(daemon_limit fsize)" unlimited
}

@test "the variables that move LTTng's sockets do not cost the recording" {
	mkdir "$LTTNG_HOME"/{app,run}

	LTTNG_UST_APP_PATH=$LTTNG_HOME/app run -0 weft record -- true 3>&-
	assert_report .complete

	# LTTng 2.13 ignores the variable, and goes on using the first daemon.
	LTTNG_RUNDIR=$LTTNG_HOME/run run weft record -- true 3>&-
	[[ ! -e $LTTNG_HOME/run/lttng-sessiond.pid ]] || kill "$(<"$LTTNG_HOME/run/lttng-sessiond.pid")"
	assert_success
	assert_report .complete
}
