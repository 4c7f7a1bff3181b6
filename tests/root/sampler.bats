#!/usr/bin/env bats
# Root samples another user's threads, but does not parse that user's unwind data itself.

load ../helpers/sampler
load daemon

setup_file() {
	((EUID == 0)) || return 0
	build unwrapped
	note_whether_daemon_runs
}

teardown_file() { end_daemon_if_ours; }

setup() {
	enter_test
	((EUID == 0)) || skip 'needs root'
	# Other users cannot enter bats' own folders.
	OPEN=$(mktemp -d /tmp/weft-root.XXXXXX)
	chmod 777 "$OPEN"
	cp "$UNWRAPPED" "$OPEN"
}

teardown() {
	leave_test
	[[ -z ${OPEN:-} ]] || rm -rf "$OPEN"
}

has_no_rights() {
	UNWINDER=$(pgrep -x -P "$(collector_pid)" weft-unwinder) &&
		grep -qP '^Uid:(\t65533){4}$' "/proc/$UNWINDER/status"
}

@test "another user's stacks are walked by a process that has no rights" {
	ln -s "$OPEN/ready" ready
	with_input weft record -- env -C "$OPEN" setpriv --reuid=nobody --regid=nogroup --clear-groups \
		./unwrapped from_input in_pipe
	# shellcheck disable=SC2034 # record.bash reads it.
	RECORDER=$PID

	wait_until has_no_rights
	assert grep -qP '^CapPrm:\t0+$' "/proc/$UNWINDER/status"
	echo >&7
	assert_recorder_exits 0

	# The pipe stays empty for 500 ms. The program's own figure would include any wait for a CPU.
	assert_report 'blocked("read_line") | map(select(.kind == "pipe" and functions[1] == "line_reader").time_ns)
		| add > 250e6'
	wait_until has_ended "$UNWINDER"
}
