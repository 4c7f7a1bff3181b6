#!/usr/bin/env bats
# weft attaches to a process that was started without it. tests/unit/injector.c has the many rounds.
# shellcheck disable=SC2016,SC2030,SC2031 # The dollars are for others, and tests share no variable.

load ../helpers/inject

@test "a running program is recorded again and again, and weft leaves nothing open in it" {
	start_case contending
	descriptors=$(ls "/proc/$TRACED/fd")

	for signal in INT TERM; do
		attach
		await_round
		kill "-$signal" "$RECORDER"
		assert_recorder_exits 0

		assert_contention
		refute is_recorded "$TRACED"
	done
	has_no_session
	wait_until has_descriptors "$descriptors"
	stop_cases
}

@test "programs in malloc, dlopen, fork, handlers and timed calls notice nothing, even if weft is killed" {
	for name in allocating computing failing_calls forking handling loading orphaned restarted_calls; do
		start_case "$name"
	done
	attach
	kill -KILL "$RECORDER"
	wait_until has_no_session

	run -0 wait_until weft record -p "${CASES[*]}" --duration 200ms

	refute_output --partial 'from outside'
	refute grep -q 'from outside' messages
	assert_report --argjson pids "[$(tr ' ' , <<<"${CASES[*]}")]" '$pids - [.processes[].pid] == []'
	stop_cases
}

@test "the children that a process has already are recorded too, and one that cannot be is named" {
	mkdir static
	${CC:-gcc} -O2 -static -pthread "$TESTS/programs/borrowed.c" -o static/borrowed 2>/dev/null
	in_background sh -c '"$0" contending & static/borrowed long_epoll & exec "$0" restarted_calls' \
		"$BORROWED"
	CASES=("$PID")
	for name in contending long_epoll restarted_calls; do
		wait_until test -e "$name.ready"
	done
	mapfile -t children < <(pgrep -P "$PID")
	kill_afterwards "${children[@]}"

	attach
	await_round
	detach

	assert_contention
	assert_missing recording-failed "process $(pgrep -P "${CASES[0]}" -f long_epoll) is statically linked"
}

@test "a stopped process stays stopped" {
	start_case long_sigtimedwait
	wait_until is_in_state S
	kill -STOP "$TRACED"
	wait_until is_in_state T

	attach
	assert is_recorded "$TRACED"
	wait_until is_in_state T
	detach

	refute is_recorded "$TRACED"
	wait_until is_in_state T
}

@test "a process with no safe thread is recorded from outside, and nothing is loaded" {
	start_case never_safe
	wait_until test -e in-handler

	run -0 weft record -p "$TRACED" --duration 500ms

	assert_output --regexp "process $TRACED is recorded from outside alone.*in a signal handler"
	refute grep -q libweft "/proc/$TRACED/maps"
	run -0 weft report threads
	assert_output --partial stay_in_handler
	stop_cases
}

# start_container CASE: its root folder is ./root.
start_container() {
	in_background unshare --user --map-root-user --mount --net --ipc --pid --fork --kill-child \
		--root=root --mount-proc /borrowed "$1"
	wait_until test -e "root/$1.ready"
	CASES+=("$(pgrep -P "$PID")")
}

@test "containers are recorded, though their file system has neither weft nor libgcc" {
	need_namespaces
	mkdir -p root/proc
	cp "$BORROWED" root
	ldd "$BORROWED" | grep -o '/[^ ]*' | xargs cp --parents -t root
	# With one thread, both libraries get the same descriptor in the same thread.
	start_container long_sleep
	start_container contending

	attach
	(cd root && await_round)
	detach

	refute grep -q 'from outside' messages
	assert_contention
	touch root/stop
	assert_exits "$PID" 0
}

# `bench/run attach-soak` makes 500 rounds of this.
@test "redis, nginx, memcached and python3 give right answers while weft comes and goes" {
	grep -qs '[1-3]' /proc/sys/kernel/yama/ptrace_scope && skip 'Yama forbids attaching to them'

	run -0 --separate-stderr python3 -B "$TESTS/../bench/attach_servers.py" 2 3>&-

	assert_equal "$(jq -c '[.rounds, ."times from outside alone", ."times weft was killed"]' <<<"$output")" '[2,0,1]'
}

@test "a wait that is restarted after the attach keeps its kind" {
	for name in long_futex long_poll long_sleep; do
		start_case "$name"
		wait_until is_in_state S
	done

	run -0 weft record -p "${CASES[*]}" --duration 500ms --quiet

	assert_output ''
	assert_report '[.thread_time.pools[].stacks[] | select(.kind and .kind != "stopped")
		| [(.stack[] | .function | strings | select(startswith("long_"))), .kind] | select(length == 2)]
		| unique == [["long_futex", "futex"], ["long_poll", "poll"], ["long_sleep", "sleep"]]'
}

@test "top attaches, shows the lock, and detaches" {
	start_case contending
	mkdir tmp

	TMPDIR=$PWD/tmp in_background weft top -p "$TRACED" -d 200ms >screen 2>messages
	wait_until grep -q hold_the_lock screen
	kill "$PID"
	assert_exits "$PID" 143

	assert_equal "$(<messages)" ''
	refute is_recorded "$TRACED"
	wait_until rmdir tmp 2>/dev/null
	assert [ ! -e weft.trace ]
	has_no_session
	stop_cases
}
