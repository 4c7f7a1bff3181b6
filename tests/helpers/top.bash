# shellcheck shell=bash
# Helpers for the tests of `weft top`, which watch programs/top-workload.c in a tmux terminal.

load ../helpers/base

setup_file() {
	start_daemon
	build top-workload
}

setup() {
	enter_test
	mkdir tmp
	export TMPDIR=$PWD/tmp
}

teardown() {
	touch stop
	terminal kill-server 2>/dev/null || true
	leave_test
	wait_until not is_watching
}

# Types the command into a shell with job control. The files "before" and "after" get the
# terminal's modes; dash, unlike bash, does not repair them.
in_terminal() {
	terminal new-session -d -x 100 -y 30 -c "$PWD" 'exec dash -i'
	# A command that is typed before the prompt appears is echoed first, and its output follows the
	# prompt.
	await_screen '^[$]$'
	enter "stty -g >before; $1; echo status=\$?; stty -g >after"
}

enter() {
	terminal send-keys -l "$1"
	press Enter
}

press() { terminal send-keys "$@"; }
screen() { terminal capture-pane -p; }
shows() { screen | grep -Eq -- "$1"; }
not() { ! "$@"; }

await_screen() {
	wait_until shows "$1" || fail "$(screen)"
}

is_restored() {
	[[ $(terminal display -p '#{alternate_on}#{cursor_flag}#{wrap_flag}') == 011 ]]
}

# The command has ended with this status, and left the terminal as it found it.
assert_ends_with() {
	await_screen "status=$1\$"
	wait_until test -s after
	assert_equal "$(<after)" "$(<before)"
	assert is_restored
}

is_watching() { lttng list | grep -q weft-top-; }

assert_nothing_left() {
	refute is_watching
	assert_equal "$(ls -A "$TMPDIR")" ""
}

# Prints the pid of `weft top` itself, which is in its session's name.
top_pid() {
	lttng list | sed -n 's/.*weft-top-\([0-9]*\)-.*/\1/p' | head -n 1
}
