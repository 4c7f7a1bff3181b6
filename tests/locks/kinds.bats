#!/usr/bin/env bats
# Every common way for one thread to wait for another shows the waiter, and who kept it waiting.

load ../helpers/base
load ../helpers/locks
load ../helpers/threads

setup_file() {
	start_daemon
	build kinds -std=c++20 -fopenmp -ltbb
}

# check_kind NAME LIST KIND: in the list, locks or waits, quick_user has one wait for slow_owner. It
# lies within the time that the program measured, and slow_owner has most of the 100 ms that it took.
check_kind() {
	"${BACKEND:-by_record}" "${PROGRAM:-$PROGRAMS/kinds}" "$1" >waited_ns
	read_report --symbols "$PROGRAMS"

	# shellcheck disable=SC2016
	expect 'def passes($function): any(.stack[]; .function == $function);
		def rows: map(select(any(.waiters[]; passes("quick_user"))));
		[(.locks + .waits | rows | length), (.'"$2"' | rows[] | .kind, .waits,
		 .wait_ns <= '"$(<waited_ns)"', (threads | map(select(passes("slow_owner")).blame_ns) | add >= 50e6))]' \
		"[1, \"$3\", 1, true, true]"
}

@test "a mutex, a semaphore that is given back and TBB's mutex are locks" {
	check_kind mutex locks mutex
	check_kind tbb-mutex locks 'futex lock'
	check_kind semaphore locks 'futex lock'
	expect '.locks | map(.name)' '["semaphore"]'
	run -1 weft check --no-lock-wait
}

@test "a future, a latch, a barrier and an atomic wait are no contention" {
	for kind in future latch barrier atomic; do
		check_kind $kind waits event
		weft check --no-lock-wait
	done
}

@test "file locks and a stream's lock are locks" {
	check_kind flock locks 'file lock'
	check_kind fcntl locks 'file lock'
	check_kind flockfile locks 'stream lock'
}

# libgomp spins before it sleeps, so the time may be running, runnable or blocked.
@test "OpenMP's locks and a spinning mutex, which call no libc function, show their waiter" {
	for kind in omp-critical omp-lock tbb-spin; do
		by_record "$PROGRAMS/kinds" $kind

		assert_times '[.pools[].stacks[] | select(has_frame("quick_user") and (has_frame("await_step") | not)).time_ns] |
			add >= 50e6'
	done
}

@test "in a stripped program a semaphore is still a lock, and a latch may be one" {
	strip -o stripped "$PROGRAMS/kinds"

	PROGRAM=./stripped check_kind semaphore locks 'futex lock'
	PROGRAM=./stripped check_kind latch waits futex
	run -2 weft check --no-lock-wait
}

@test "the drop-in knows a future, and a semaphore that is given back" {
	BACKEND=by_dropin check_kind future waits event
	BACKEND=by_dropin check_kind semaphore locks 'futex lock'
}
