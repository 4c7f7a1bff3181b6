#!/usr/bin/env bats
# Programs that close descriptors, fork, exit and handle signals through every call that does so.

load ../helpers/base
load ../helpers/harmless

# recorded NAME...: the programs pass under weft record, built by gcc and instrumented by clang.
recorded() {
	local variant

	for variant in gcc clang-instrumented; do
		choose "$variant" "$@"
		pass_recorded
		assert_losses "${LOSSES:-}"
		assert_report '.locks | length > 0'
	done
}

preloaded() {
	local variant

	for variant in gcc clang-instrumented; do
		choose "$variant" "$@"
		pass_preloaded
		assert_allocations
		assert_report 'has_note("thread-table-full") | not'
	done
}

DESCRIPTORS=(fd_close_ways fd_replace_all fd_replace_range fd_atfork)

@test "record survives every way to close or replace descriptors" {
	recorded "${DESCRIPTORS[@]}"
}

@test "the drop-in survives every way to close or replace descriptors" {
	preloaded "${DESCRIPTORS[@]}"
}

FORKS=(
	fork_pty fork_unannounced fork_vfork fork_in_handler fork_locked_heap fork_locked_early
	fork_in_phdr
)

@test "record survives every way to fork" {
	recorded "${FORKS[@]}"
}

@test "the drop-in survives every way to fork" {
	preloaded "${FORKS[@]}"
}

ENDS=(exec_ways exec_failing exit_ways exit_in_handler cancel_ways alloc_late)

@test "record survives every way to exec, exit and be cancelled" {
	recorded "${ENDS[@]}"
}

@test "the drop-in survives every way to exec, exit and be cancelled" {
	preloaded "${ENDS[@]}"
}

CHURN=(jemalloc_fork on_tcmalloc dlclose_reload thread_many)

@test "record survives other allocators, unloaded libraries and thousands of threads" {
	recorded "${CHURN[@]}"
}

@test "the drop-in survives other allocators, unloaded libraries and thousands of threads" {
	preloaded "${CHURN[@]}"
}

SIGNALS=(signal_stacks signal_jumps signal_actions)

@test "record survives signal handlers that wait, jump and have little stack" {
	LOSSES=signal-handler recorded "${SIGNALS[@]}"
}

@test "the drop-in survives signal handlers that wait, jump and have little stack" {
	preloaded "${SIGNALS[@]}"
}

@test "the drop-in lets no signal handler exit or exec in the middle of an event" {
	choose gcc exit_in_handler
	start_session --all vpid
	each_passes_preloaded "$(preloading "$ALL_HELPERS")"
	end_session

	# A half-written event would make the rest of its stream unreadable.
	babeltrace2 weft.trace 2>warnings | grep -E 'weft:end|size = 70001,' >events
	assert_equal "$(grep -c 'size = 70001,' events)" 24
	assert_equal "$(grep -c weft:end events)" 25
	assert_equal "$(cat warnings)" ""
}
