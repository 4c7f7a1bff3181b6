# shellcheck shell=bash
# What the tests of a service under load share.

load ../helpers/record

export BUSY=$PROGRAMS/record/busy

setup_file() {
	start_daemon
	build_recorded busy contend
}

# record_busy FLAG... -- SCENE...: sets $RECORDER. What weft says goes to ./said.
record_busy() {
	local flags=()

	while [[ $1 != -- ]]; do
		flags+=("$1")
		shift
	done
	as_recorder weft record "${flags[@]}" -- "$BUSY" "${@:2}" 2>said
}

stop_busy() {
	touch stop
	assert_recorder_exits 0
}

teardown() {
	touch stop go quit
	leave_test
}
