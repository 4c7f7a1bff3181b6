# shellcheck shell=bash
# What the tests of `weft record` share, on top of base.bash.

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

# start_recording COMMAND...: sets $RECORDER. What weft says goes to ./said.
start_recording() {
	as_recorder weft record -- "$@" 2>said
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

sessions() {
	timeout 20 lttng --mi xml list | { grep -oP '<session><name>\K[^<]*' || true; }
}

has_no_session() {
	[[ -z $(sessions) ]]
}

has_waits_on_disk() {
	[[ $(report '[.locks[]?.waits] | add > 0' 2>/dev/null) == true ]]
}

# assert_waits COUNT: that many in all, and nothing lost.
assert_waits() {
	assert_report ".complete and ([.locks[] | select(.name == \"the_lock\").waits] | add) == $1"
}

# assert_missing CODE [TEXT]: the report admits a loss, in a note with this code and text.
assert_missing() {
	assert_report --arg code "$1" --arg text "${2:-}" \
		"(.complete | not) and any(.notes[]; .code == \$code and (.message | contains(\$text)))"
}

# with_small_tmpfs FOLDER SIZE FUNCTION: runs it with a daemon that sees the same private mount.
# The second namespace keeps that daemon from taking itself for root's.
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
