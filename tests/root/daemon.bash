# shellcheck shell=bash
# Root's session daemon is the machine's: it may be somebody else's, and in use.

PID_FILE=/var/run/lttng/lttng-sessiond.pid

note_whether_daemon_runs() {
	lttng list &>/dev/null || touch "$BATS_FILE_TMPDIR/no-daemon-before"
}

end_daemon_if_ours() {
	local pid

	[[ -e $BATS_FILE_TMPDIR/no-daemon-before && -e $PID_FILE ]] && has_no_session || return 0
	pid=$(<"$PID_FILE")
	kill "$pid"
	wait_until has_ended "$pid"
}
