#!/usr/bin/env bats
# Root attaches to another user's process, and can read its seccomp filters.

load ../helpers/inject
load daemon

AS_NOBODY=(setpriv --reuid=nobody --regid=nogroup --clear-groups)

setup_file() {
	((EUID == 0)) || return 0
	build borrowed
	build filtered
	note_whether_daemon_runs
}

teardown_file() { end_daemon_if_ours; }

setup() {
	enter_test
	((EUID == 0)) || skip 'needs root'
	# Other users cannot enter bats' own folders.
	OPEN=$(mktemp -d /tmp/weft-root.XXXXXX)
	chmod 777 "$OPEN"
	cp "$BORROWED" "$PROGRAMS/filtered" "$OPEN"
}

teardown() {
	leave_test
	[[ -z ${OPEN:-} ]] || rm -rf "$OPEN"
}

# start_filtered CALL: that system call kills the program.
start_filtered() {
	in_background env -C "$OPEN" "${AS_NOBODY[@]}" ./filtered "$1" ./borrowed contending
	CASES=("$PID")
	wait_until test -e "$OPEN/contending.ready"
}

@test "another user's process is recorded, if its seccomp filter allows what weft needs" {
	start_filtered kexec_load

	attach
	(cd "$OPEN" && await_round)
	detach

	assert_contention
	(cd "$OPEN" && touch stop)
	assert_exits "${CASES[0]}" 0
}

@test "a seccomp filter that would kill the process is refused, and the call is named" {
	start_filtered memfd_create

	run -125 weft record -p "$PID" --duration 100ms

	assert_output --partial 'has a seccomp filter that forbids memfd_create()'
	assert [ ! -e weft.trace ]
	(cd "$OPEN" && touch stop)
	assert_exits "${CASES[0]}" 0
}

@test "a user who names root's process is told whose it is" {
	in_background "$BORROWED" long_epoll
	wait_until test -e long_epoll.ready

	run -125 env -C "$OPEN" "${AS_NOBODY[@]}" weft record -p "$PID"

	assert_output --regexp "process $PID belongs to another user.*root.*; run weft as that user"
}
