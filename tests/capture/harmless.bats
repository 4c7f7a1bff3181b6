#!/usr/bin/env bats
# Small, legitimate programs that tracers tend to break, with both backends and both compilers.

load ../helpers/base
load ../helpers/harmless

EVERYWHERE=(
	alloc_aligned alloc_early alloc_edge_cases alloc_usable_size c11_threads cancel_pending
	cond_monotonic coroutines daemonize deep_recursion dlerror_pending dlopen_origin
	errno_preserved exceptions exit_abruptly fd_close_loop fd_close_range fd_dup2 fd_lowest
	fork_threads longjmp_frames main_thread_exits mutex_kinds mutex_robust on_jemalloc
	own_malloc rwlock_writer_first signal_storm spawn thread_small_stack
)

# liblttng-ust's own threads make this impossible in the drop-in.
ONLY_RECORDED=(unshare_user)

recorded() {
	choose "$1" "${EVERYWHERE[@]}" "${ONLY_RECORDED[@]}"
	pass_recorded "${@:2}"
	# Nothing is lost, and the only blind spot is where a program has inlined its own allocator.
	assert_report '[.notes[] | select(.loss or (.not_covered | length > 0)) | [.code, (.message |
		test(" in own_malloc are not seen"))]] - [["own-allocator", true]] == []'
	assert_recorded_allocations
}

preloaded() {
	choose "$1" "${EVERYWHERE[@]}"
	pass_preloaded
	# That allocation is made from .preinit_array, before liblttng-ust has started.
	assert_allocations alloc_early:70001
}

@test "record harms no program built by gcc" { recorded gcc --heap=exact; }
@test "record harms no program instrumented by gcc" { recorded gcc-instrumented; }
@test "record harms no program built by clang" { recorded clang; }
@test "record harms no program instrumented by clang" { recorded clang-instrumented --heap=exact; }

# The tests above still pass if this program skips.
@test "record lets a program enter a user namespace" {
	need_namespaces
	choose gcc unshare_user
	pass_recorded

	assert [ ! -s skipped ]
	assert_recorded_allocations
}

@test "the drop-in harms no program built by gcc" { preloaded gcc; }
@test "the drop-in harms no program instrumented by gcc" { preloaded gcc-instrumented; }
@test "the drop-in harms no program built by clang" { preloaded clang; }
@test "the drop-in harms no program instrumented by clang" { preloaded clang-instrumented; }

@test "a program that skips only when it is traced fails these tests" {
	# shellcheck disable=SC2016
	printf '#!/bin/sh\n[ -z "$LD_PRELOAD" ] || exit 77\necho ok\n' >skipper
	chmod +x skipper
	# shellcheck disable=SC2034 # harmless.bash reads it.
	CHOSEN=("$PWD/skipper")

	run -1 pass_recorded
	assert_output --partial 'skipper skips when traced, but exits with 0 untraced'
	run -1 each_passes_preloaded "$(preloading pthread-wrapper)"
	assert_output --partial 'skipper skips when traced, but exits with 0 untraced'
}
