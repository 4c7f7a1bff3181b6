#!/usr/bin/env bats
# The program's status, streams, signals and terminal are as if weft were not in between.
# shellcheck disable=SC2016 # Variables in single quotes are for another shell.

load ../helpers/record

setup_file() {
	start_daemon
	build_recorded contend signals
}

on_terminal() {
	python3 "$TESTS/programs/record/terminal.py" 'see:prompt> ' "$@" 3>&-
}

# Records the program that prints its signals to ./got, in a process group that weft leads.
start_listening() {
	as_recorder setsid weft record "$PROGRAMS/record/signals" "$@" >got
	wait_until grep -q ready got
}

# assert_received SIGNAL...
assert_received() {
	kill -RTMAX "$RECORDER"
	assert_recorder_exits 0
	assert_equal "$(xargs <got)" "ready $(kill -l "$@" | xargs)"
}

@test "the exit status is the program's" {
	run -1 weft record false
	run -255 weft record "$CONTEND" exit=255
}

@test "weft dies of the signal that the program died of" {
	for signal in SEGV TERM KILL; do
		run -0 python3 -c 'import subprocess, sys; print(subprocess.call(sys.argv[1:]))' \
			weft record sh -c "ulimit -c 0; kill -$signal \$\$"

		assert_line "-$(kill -l "$signal")"
	done
	has_no_session
}

@test "standard input and output pass through untouched" {
	head -c 300000 /dev/urandom >bytes

	weft record cat <bytes >copy 2>messages

	cmp bytes copy
	assert_equal "$(wc -l <messages)" 1
}

@test "a pipe ends when the program closes it" {
	weft record sh -c 'exec "$CONTEND" await=go exit=0 >&-' | { timeout 30 cat && touch go; }

	assert_report '.complete'
}

@test "the program has the same descriptors, also with its streams closed" {
	list='for n in 0 1 2 3 4 5 6 7 8 9; do [ ! -e /proc/$$/fd/$n ] || open=$open$n; done
		echo "$open" >"$0"'

	sh -c "$list" bare 7</dev/null <&- >&- 2>&-
	weft record sh -c "$list" recorded 7</dev/null <&- >&- 2>&-

	assert_equal "$(<recorded)" "$(<bare)"
	assert_report '.complete'
}

@test "the program inherits ignored and blocked signals" {
	launch=(env '--ignore-signal=CHLD,HUP' --block-signal=USR1)
	show=(grep -E '^Sig(Blk|Ign)' /proc/self/status)

	assert_equal "$("${launch[@]}" weft record "${show[@]}")" "$("${launch[@]}" "${show[@]}")"
}

@test "a signal sent to weft reaches the program once" {
	start_listening

	for signal in HUP INT USR1 TERM RTMIN; do
		kill "-$signal" "$RECORDER"
	done

	assert_received HUP INT USR1 TERM RTMIN
}

@test "a signal sent to the process group reaches the program once" {
	start_listening

	kill -RTMIN -- "-$RECORDER"
	kill -RTMIN+1 "$RECORDER"
	kill -RTMIN+1 -- "-$RECORDER"

	assert_received RTMIN RTMIN+1 RTMIN+1
}

@test "a signal sent to the group reaches a program that has left it" {
	start_listening own-group

	kill -RTMIN -- "-$RECORDER"

	assert_received RTMIN
}

@test "the program reads from the terminal" {
	on_terminal 'type:weft record sh -c "test -t 0 -a -t 1 && echo tt""y && sed s/a/o/"\n' \
		see:tty 'type:cat\n' see:cot 'type:\x04' 'see:weft: wrote'
}

@test "Ctrl-C reaches the program once" {
	on_terminal "type:weft record $PROGRAMS/record/signals\n" 'see:ready' 'type:\x03' 'see:2\r\n' \
		'type:\x1c' 'see:3\r\n' 'signal:RTMAX' 'see:weft: wrote' >screen

	assert_equal "$(grep -cE '^(\^C)?2.?$' screen)" 1
}

@test "Ctrl-C ends the program, leaves a whole trace, and stops the shell's loop" {
	on_terminal 'type:for i in 1 2; do touch $i; weft record sed s/a/o/; done\ncat\n' see:cot \
		'type:\x03' 'see:weft: wrote' 'see:prompt> ' 'type:echo status $?\n' 'see:status 130'

	assert [ ! -e 2 ]
	assert_report '.complete'
	has_no_session
}

@test "Ctrl-Z suspends the job, and fg resumes it" {
	on_terminal 'type:weft record sed s/a/o/\ncat\n' see:cot 'type:\x1a' see:Stopped \
		'see:prompt> ' 'type:fg\n' see:s/a/o/ 'type:cat\n' see:cot 'type:\x04' \
		'see:weft: wrote' 'type:echo status $?\n' 'see:status 0'

	assert_report '.complete'
}

@test "a program that suspends itself gives the shell back" {
	echo 'kill -TSTP $$; kill -TSTP 0; echo resumed' >suspend

	on_terminal 'type:weft record sh suspend\n' see:Stopped 'type:fg\n' see:Stopped \
		'type:fg\n' see:resumed 'see:weft: wrote'
}

@test "a background job that reads the terminal stops until fg" {
	on_terminal 'type:set -b; weft record sed s/a/o/ &\n' see:Stopped 'type:fg\n' 'see:fg\r\n' \
		'see:s/a/o/' 'type:cat\n' see:cot 'type:\x04' 'see:weft: wrote'
}

@test "closing the terminal ends the program, and leaves a whole trace" {
	echo 'echo $PPID >recorder; echo started; read -r line' >job

	on_terminal 'type:weft record sh job\n' see:started hang-up:

	wait_until has_ended "$(<recorder)"
	assert_report '.complete'
	has_no_session
}
