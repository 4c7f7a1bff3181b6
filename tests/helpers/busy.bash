# shellcheck shell=bash
# Helpers for the tests that record programs/record/busy.c, a service under load.

load ../helpers/record

export BUSY=$PROGRAMS/record/busy

setup_file() {
	start_daemon
	build_recorded busy contend
}

# record_busy FLAG... -- CASE...
record_busy() { record_in_background "$BUSY" "$@"; }

stop_busy() {
	touch stop
	assert_recorder_exits 0
}

teardown() {
	touch stop go quit
	leave_test
}
