#!/usr/bin/env bats
# `weft top` without a terminal, and what it does to those that it watches.

load ../helpers/top

start_dropin() {
	in_background with_dropin 'pthread-wrapper libc-wrapper' "$PROGRAMS/top-workload"
	wait_until test -e ready
}

has_printed() { grep -Eq -- "$1" frames; }

@test "top prints plain frames to a file, and the program keeps its input and status" {
	mkfifo input
	exec 4<>input
	in_background bash -c "exec weft top -d 300ms -o 'my trace' -- \
		sh -c 'read -r line; echo \"read \$line\"; exec $PROGRAMS/top-workload' <input >frames 2>messages"
	echo this >&4
	wait_until has_printed 'held by hog_lock'
	touch stop

	assert_exits "$PID" 7
	refute has_printed $'\033|printed on'
	assert grep -qx 'read this' messages
	assert grep -qx 'printed on stdout' messages
	assert [ -d 'my trace/ust' ]
	assert_nothing_left
}

@test "top's rates are those of its window, however old the waits are" {
	build stuck
	in_background weft record -- "$PROGRAMS/stuck"
	wait_until test -e stuck

	local recorder=$PID

	in_background weft top -d 200ms --window 1s >frames

	# Three threads wait all the time. The last moments reach the trace a little late.
	wait_until has_printed '^ +(2\.[6-9].|3\.00) s .* stuck_lock .* 3 waiting now'
	assert has_printed 'held by never_let_go'
	refute has_printed 'passing_lock|^ +(3\.[1-9]|[4-9]\.).* stuck_lock'
	kill "$recorder"
	wait "$PID"
}

@test "top shows instrumented calls" {
	gcc -O2 -g -pthread -finstrument-functions "$TESTS/programs/top-workload.c" -o instrumented

	run -0 bash -c "weft top -d 300ms --no-cpu -- ./instrumented | sed '/  crunch\$/q'"

	assert_line --regexp 'calls/s +CALLS'
	assert_line --regexp 's +[0-9.]+ +crunch$'
	assert_nothing_left
}

@test "top ends with the recording that it watches, which lacks nothing" {
	in_background weft record -- "$PROGRAMS/top-workload"
	wait_until test -e ready

	local recorder=$PID

	in_background weft top -d 300ms >frames
	wait_until has_printed 'held by hog_lock'

	touch stop

	wait "$PID"
	assert_exits "$recorder" 7
	assert_nothing_left
	assert_report '.complete and .locks[0].name == "hot_lock"'
}

@test "top watches a drop-in process, and ends with it" {
	start_dropin

	run -0 weft top -p "$PID" -d 300ms --iterations 2
	assert_equal "$(grep -c "pid $PID" <<<"$output")" 2
	assert_nothing_left

	in_background weft top -p "$PID" -d 300ms >frames
	wait_until has_printed 'held by hog_lock'
	wait_until has_printed 'churn top-workload.c'
	touch stop
	wait "$PID"
	assert_nothing_left
}

@test "top leaves a drop-in process in the modes that its recording chose" {
	start_dropin

	local target=$PID

	in_background weft record -p "$target" --locks=all --heap=exact

	local recorder=$PID

	wait_until test -S weft.trace/.weft-control
	in_background weft top -p "$target" --heap=off -d 300ms >frames
	wait_until has_printed 'churn top-workload.c'
	kill "$recorder"
	wait "$recorder"

	babeltrace2 weft.trace | grep -Eo 'weft:(locks|heap)_[a-z]+:' | sort -u >modes
	assert grep -q locks_all modes
	refute grep -Eq 'locks_contended|heap_auto|heap_sample' modes
	# Once the recording has ended, top's own modes apply.
	wait_until has_printed 'HEAP +not recorded'
}

@test "whichever of top's two processes is killed, the other removes the session" {
	start_dropin

	local target=$PID

	in_background weft top -p "$target"
	wait_until is_watching
	kill -KILL "$PID"
	wait_until not is_watching
	wait_until rmdir tmp
	mkdir tmp

	in_background weft top -p "$target" 2>messages
	wait_until is_watching
	kill -KILL "$(pgrep -P "$PID" -x weft-watcher)"
	assert_exits "$PID" 1
	assert grep -q died messages
	assert_nothing_left
}

@test "top runs for more frames than it has descriptors" {
	start_dropin
	touch idle

	run -0 bash -c "ulimit -n 32 && weft top -p $PID -d 100ms --iterations 16"

	assert_equal "$(grep -cE '^[0-9:]{8} ' <<<"$output")" 16
	assert_regex "$(grep -E '^[0-9:]{8} ' <<<"$output" | tail -n 1)" "pid $PID"
}

@test "top refuses what it cannot watch, and says why" {
	run -1 weft top
	assert_output --partial 'nothing is recording to weft.trace'
	run -1 weft top -p 2147483000
	assert_output --partial 'there is no process'
	run -127 weft top -- no-such-program
	assert_output --partial no-such-program
	run -2 weft top -i here -- true
	assert_output --partial 'only one of'
	run -2 weft top --heap=exact
	assert_output --partial 'need a program or -p'
	run -2 weft top --heap=some -- true
	assert_output --partial "unknown heap mode 'some'"
	run -2 weft top --window 1min -- true
	assert_output --partial '15 times the interval'
	assert_nothing_left
}
