#!/usr/bin/env bats
# The programs in tests/programs/harmless, under qemu.
# shellcheck disable=SC2016 # The dollars in single quotes are for another shell.

export BATS_TEST_TIMEOUT=900

load ../helpers/base
load ../helpers/harmless

# They fail under qemu without weft too.
FAIL_UNDER_QEMU=(
	exit_in_handler fork_vfork spawn tight_limits # It crashes on an exec of a read-only string.
	exec_failing exec_ways                        # It runs a loader in the program's place.
	fork_threads                                  # It aborts if a threaded process's child starts one.
	no_extra_threads unshare_user                       # It has a thread of its own.
	busy_signals                                  # It has no SIGRTMAX.
	lock_memory                                   # It has too much memory to lock.
	sandbox io_sandbox sandbox_io                 # It refuses seccomp.
	io_results                                    # It reads all of a set that select() is given.
)

# Nothing can be concluded from these, so they are not run.
LEFT_OUT=(
	fd_churn     # It runs until it is told to stop.
	io_cancel    # qemu may crash in system(), as in spawn.
	killed_ways  # qemu prints a line of its own for a process that dumps core.
	last_thread  # Its children come from a threaded process and start threads, as in fork_threads.
	mutex_robust # qemu keeps no list of robust mutexes, so it hangs.
	thread_many # Its 10,000 threads take qemu too long.
)

# In the drop-in every process is threaded, and every child starts a thread: see fork_threads above.
FORKING=(
	daemonize exit_ways fd_atfork fd_close_ways fd_replace_all fork_in_handler fork_in_phdr
	fork_locked_early fork_locked_heap fork_pty jemalloc_fork mutex_kinds on_asan on_tcmalloc
	own_tracepoints
)

# LeakSanitizer needs ptrace.
export ASAN_OPTIONS=detect_leaks=0:verify_asan_link_order=0

setup_file() {
	start_daemon
	build pass-preload
}

# choose_all_but NAME...
choose_all_but() {
	local names

	mapfile -t names < <(cd "$SOURCES" && printf '%s\n' *.c *.cpp | sed 's/\..*//' |
		grep -vxFf <(printf '%s\n' "${FAIL_UNDER_QEMU[@]}" "${LEFT_OUT[@]}" "$@"))
	choose gcc "${names[@]}"
}

assert_all_recorded() {
	assert_equal "$(<skipped)" ''
	# This uses the host's babeltrace2, because the report of so many events takes qemu minutes.
	babeltrace2 weft.trace | cut -c -500 >events
	grep ' weft:process: ' events >processes
	for program in "${CHOSEN[@]}"; do
		assert grep -qF "command = \"$program\"" processes
	done
}

@test "record harms no program, while it samples them too" {
	choose_all_but

	with_three_descriptors weft record --cpu -- "$PROGRAMS/pass-preload" /bin/bash -c \
		"$(declare -p CHOSEN PROGRAMS && declare -f each_passes)"'
		each_passes env LD_PRELOAD="$PASSED_PRELOAD" emulate'

	assert_all_recorded
	assert grep -q ' weft:cpu_sample: ' events
}

@test "the drop-in harms no program" {
	choose_all_but "${FORKING[@]}"
	eval "$(weft env)"
	start_session 'weft:*'

	with_three_descriptors each_passes env LD_PRELOAD="$(preloading "$ALL_HELPERS")" emulate

	end_session
	assert_all_recorded
}

@test "the programs that qemu cannot run fail without weft" {
	choose gcc "${FAIL_UNDER_QEMU[@]}"

	run -1 with_three_descriptors each_passes emulate

	for name in "${FAIL_UNDER_QEMU[@]}"; do
		assert_line --regexp "^(gcc/$name exited with 1:|skipped gcc/$name:)"
	done
}
