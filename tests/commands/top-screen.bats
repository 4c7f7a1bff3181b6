#!/usr/bin/env bats
# `weft top` on a terminal.

load ../helpers/top

@test "top shows a program's lock, holder, allocations and CPU, then its output and status" {
	in_terminal "weft top -d 300ms -- $PROGRAMS/top-workload"

	await_screen 'hot_lock +mutex'
	await_screen "held by hog_lock $(location_of top-workload.c hogs) < main"
	await_screen "iB .* churn $(location_of top-workload.c churns) < main"
	await_screen '% +crunch$'
	refute shows 'printed on'

	press 2
	await_screen 'waited in +take_briefly'
	press 6
	await_screen '^printed on stdout$'
	touch stop

	assert_ends_with 7
	assert shows '^printed on stdout$'
	assert shows '^printed on stderr$'
	assert_nothing_left
	assert_report '.locks[0].name == "hot_lock"'
}

@test "top pauses, moves, follows the terminal's size, and ends the program on q" {
	in_terminal "weft top -d 300ms --window 1s -- $PROGRAMS/top-workload"
	await_screen 'held by hog_lock'

	press p
	await_screen '^PAUSED'
	touch idle
	# Once a second view shows no contention, the first would too if it were not paused.
	weft top -d 300ms --window 1s | sed '/LOCKS.*no contention/q' >/dev/null
	assert shows 'held by hog_lock'

	terminal resize-window -x 45 -y 9
	await_screen '^q end program'
	wait_until not shows 'mutex, longest wait'
	press Right Right
	await_screen 'mutex, longest wait'
	terminal resize-window -x 100 -y 30
	press Home
	await_screen 'held by hog_lock'
	press p
	await_screen 'LOCKS +no contention'

	press q
	assert_ends_with 0
	assert shows '^printed on stdout$'
	assert_nothing_left
}

@test "top shows a deadlock, and the names in it stay text" {
	printf '\033[2J\033]2;pwn\a' >name
	in_terminal "weft top -d 300ms --window 1s -- $PROGRAMS/top-workload \"\$(cat name)\""
	touch deadlock

	await_screen 'DEADLOCK in process [0-9]+: a cycle of 2 threads'
	await_screen 'thread [0-9]+ \\x1b\[2J\\x1b\]2;pwn\\x07'
	await_screen "take_both $(location_of top-workload.c deadlocks)"
	# The deadlock is still shown once it is older than the window.
	await_screen '\(for ([2-9]\.|[0-9]{2}).* s\)'
	refute [ "$(terminal display -p '#{pane_title}')" == pwn ]
}

@test "top gives the terminal back on Ctrl-Z and on a signal, and the recording goes on" {
	in_background weft record -- "$PROGRAMS/top-workload"
	wait_until test -e ready
	in_terminal 'weft top -d 300ms'
	await_screen hot_lock

	press C-z
	wait_until test -s after
	assert_equal "$(<after)" "$(<before)"
	wait_until is_restored
	rm after
	enter 'fg; echo status=$?; stty -g >after'
	await_screen hot_lock
	kill -TERM "$(top_pid)"

	assert_ends_with 143
	assert_nothing_left
	refute has_ended "$PID"
}

@test "Ctrl-C reaches the program, and its output returns to the terminal" {
	cat >handles-int <<-'END'
		trap 'echo interrupted; exit 3' INT
		seq 100000
		touch ready
		while :; do sleep 0.1; done
	END
	in_terminal 'weft top -d 300ms -- sh handles-int'
	wait_until test -e ready
	await_screen '^q end program'
	press 6
	await_screen '^100000$'
	press Up
	wait_until not shows '^100000$'

	press C-c

	assert_ends_with 3
	assert shows '^interrupted$'
	assert shows 'are in '
	assert_equal "$(cksum <tmp/weft-output-*)" "$(seq 100000 | cksum)"
}
