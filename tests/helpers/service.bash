# shellcheck shell=bash
# Helpers for the tests that record programs/service.c, a long-running program.

load ../helpers/record

export SERVICE=$PROGRAMS/service

setup_file() {
	start_daemon
	build service
}

# record_service FLAG... -- CASE...
record_service() { record_in_background "$SERVICE" "$@"; }

# Returns once the service has done a whole round since this call.
await_round() {
	for _ in 1 2; do
		rm -f served
		wait_until test -e served
	done
}

stop_service() {
	touch stop
	assert_recorder_exits 0
}

# assert_whole FOLDER...: nothing is lost, and the service's lock and holder are named.
assert_whole() {
	weft report --json "${@/#/--input=}" >report.json
	jq -e '.complete and (.locks[0] | .name == "queue_lock"
		and any(.holders[]; .stack[0].function == "hold_queue"))' report.json >/dev/null ||
		fail "$(weft report "${@/#/--input=}")"
}

teardown() {
	touch stop
	leave_test
}
