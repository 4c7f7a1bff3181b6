# shellcheck shell=bash
# Helpers for the tests of `weft record`.

load ../helpers/base

export CONTEND=$PROGRAMS/record/contend

build_recorded() {
	local name

	mkdir -p "$PROGRAMS/record"
	for name in "$@"; do
		build "record/$name"
	done
}

# as_recorder COMMAND...: starts it in the background, and sets $RECORDER.
as_recorder() {
	in_background "$@"
	RECORDER=$PID
}

# start_recording COMMAND...: records it in the background, with standard error in ./messages.
start_recording() {
	as_recorder weft record -- "$@" 2>messages
}

# record_in_background PROGRAM FLAG... -- ARGUMENT...: does the same, with flags for weft record.
record_in_background() {
	local program=$1 flags=()

	shift
	while [[ $1 != -- ]]; do
		flags+=("$1")
		shift
	done
	as_recorder weft record "${flags[@]}" -- "$program" "${@:2}" 2>messages
}

# Starts a program that contends until ./go exists and then exits with 7. Sets $TRACED too.
start_contending() {
	start_recording "$CONTEND" wait announce=pid until=go exit=7
	wait_until test -e pid
	TRACED=$(<pid)
	kill_afterwards "$TRACED"
}

# assert_recorder_exits STATUS
assert_recorder_exits() {
	assert_exits "$RECORDER" "$1"
}

collector_pid() {
	pgrep -x -P "$RECORDER" weft-collector
}

has_stopped() {
	! grep -qs '^State:.[^T]' "/proc/$1"/task/*/status
}

# The shell reads these files itself, because Yama shows them only to an ancestor.
is_in_system_calls() {
	local task number

	for task in "/proc/$1"/task/*; do
		read -r number _ <"$task/syscall" && [[ $number == [0-9]* ]] || return
	done
}

stop_in_system_calls() {
	kill -STOP "$1" && wait_until has_stopped "$1" || return
	is_in_system_calls "$1" || ! kill -CONT "$1"
}

# signal_between_events KILL|STOP PID: a process that never finishes an event costs LTTng the rest
# of that buffer, and keeps the session from ending. No event has a system call in its middle.
signal_between_events() {
	wait_until stop_in_system_calls "$2"
	kill "-$1" "$2"
}

sessions() {
	timeout 20 lttng --mi xml list | { grep -oP '<session><name>\K[^<]*' || true; }
}

has_no_session() {
	[[ -z $(sessions) ]]
}

has_waits_on_disk() {
	[[ $(report '[.locks[]?.waits] | add > 0' 2>/dev/null) == true ]]
}

# assert_waits COUNT: the_lock has that many waits in all, and nothing was lost.
assert_waits() {
	assert_report ".complete and ([.locks[] | select(.name == \"the_lock\").waits] | add) == $1"
}

# assert_missing CODE [TEXT]: the report is incomplete, and has a note with this code and text.
assert_missing() {
	assert_report --arg code "$1" --arg text "${2:-}" \
		"(.complete | not) and any(.notes[]; .code == \$code and (.message | contains(\$text)))"
}

# with_small_tmpfs FOLDER SIZE FUNCTION: mounts a private tmpfs on the folder, and runs the function
# with a daemon that sees that mount. The second user namespace keeps the daemon from acting as
# root's.
with_small_tmpfs() {
	need_namespaces
	(
		new_lttng_home
		trap stop_daemon EXIT
		# shellcheck disable=SC2016
		timeout 200 unshare -Urm sh -c 'mount -t tmpfs -o "size=$1" tmpfs "$0" && shift && exec "$@"' \
			"$1" "$2" unshare --map-user="$(id -u)" --map-group="$(id -g)" \
			bash -ec "$(declare -f wait_until "$3"); lttng-sessiond --daemonize --no-kernel; $3" 3>&-
	)
}
