# shellcheck shell=bash
# Helpers for the tests that attach to programs/borrowed.c.

load ../helpers/record

export BORROWED=$PROGRAMS/borrowed

setup_file() {
	start_daemon
	build borrowed
}

# start_case NAME: sets $TRACED, and adds it to $CASES.
start_case() {
	in_background "$BORROWED" "$1"
	TRACED=$PID
	CASES+=("$PID")
	wait_until test -e "$1.ready"
}

# Each program fails if it has noticed anything.
stop_cases() {
	local pid

	touch stop
	for pid in "${CASES[@]}"; do
		assert_exits "$pid" 0
	done
}

has_announced() {
	grep -q 'Ctrl-C ends it' messages || has_ended "$RECORDER"
}

# attach [FLAG...]: attaches to all $CASES, with standard error in ./messages. Sets $RECORDER.
attach() {
	as_recorder env --default-signal=INT weft record -p "${CASES[*]}" "$@" 2>messages
	wait_until has_announced
	assert_regex "$(<messages)" 'Ctrl-C ends it'
}

detach() {
	kill "$RECORDER"
	assert_recorder_exits 0
}

# Returns once the case "contending" has had a whole wait since this call.
await_round() {
	for _ in 1 2 3; do
		rm -f served
		wait_until test -e served
	done
}

assert_contention() {
	assert_report 'lock("the_lock") | any(threads[]; own.function == "hold_the_lock")'
}

is_recorded() {
	grep -q weft-arena "/proc/$1/maps"
}

has_descriptors() {
	[[ $(ls "/proc/$TRACED/fd") == "$1" ]]
}

is_in_state() {
	grep -q "^State:.$1" "/proc/$TRACED/status"
}
