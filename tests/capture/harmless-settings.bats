#!/usr/bin/env bats
# Programs in tight or crowded places: sandboxes, resource limits, sanitizers and other tracing.

load ../helpers/base
load ../helpers/harmless

stock_helper() {
	echo "$(pkg-config --variable=libdir lttng-ust)/liblttng-ust-$1.so.1"
}

stress() {
	local stressor

	for stressor in malloc:20000 mutex:2000 pthread:500 fork:50; do
		echo "$stressor"
		"$@" stress-ng "--${stressor%:*}" 2 "--${stressor%:*}-ops" "${stressor#*:}" \
			--verify --timeout 60 &>stress.log || fail "$(cat stress.log)"
		grep -q ' successful run completed' stress.log || fail "$(cat stress.log)"
	done
}

@test "a recorded process has no extra thread or descriptor, and no part of LTTng" {
	choose gcc no_extra_threads
	pass_recorded
	assert_report '.complete and (.locks | length) == 2'
}

@test "record lets a sandboxed program fork and exec, and says what it missed" {
	choose gcc sandbox
	pass_recorded
	assert_losses not-traced
	assert_note not-traced
}

@test "the drop-in lets a sandboxed program fork and exec, and says what it missed" {
	choose gcc sandbox
	pass_preloaded
	assert_allocations
	assert_note not-traced
}

@test "the drop-in says that it missed a child whose fork ran no handlers" {
	choose gcc fork_unannounced
	pass_preloaded
	assert_equal "$(report '.notes[] | select(.code == "not-traced").message |
		[scan("a forked child")] | length')" 3
}

@test "record lives within tight resource limits, and says what it missed" {
	choose gcc tight_limits lock_memory
	pass_recorded
	assert_losses not-traced
	assert_note not-traced
}

@test "the drop-in lives within tight resource limits" {
	choose gcc tight_limits
	# LTTng 2.16 lets a process that cannot map a buffer wait out this limit, so take its default.
	LTTNG_UST_REGISTER_TIMEOUT=3000 pass_preloaded
}

@test "the drop-in keeps its descriptors out of the way when there are only 1024" {
	choose gcc fd_lowest fd_dup2 fd_close_loop fd_close_ways fd_replace_all fd_replace_range
	ulimit -n 1024
	pass_preloaded
	assert_allocations
}

# The room for liblttng-ust's descriptors halves each time that the program reaches them. A channel
# has two for each CPU and one more, so each size of session runs out at a different one.
@test "the drop-in may run out of room for descriptors at any point of a session's set-up" {
	choose gcc fd_replace_range
	ulimit -n 1024

	for room in 16 32 64 128; do
		create_session lttng_ust_libc:memalign
		for channel in $(seq $((room / (2 * $(nproc --all) + 1)))); do
			lttng enable-channel -u -s "$SESSION" --subbuf-size=4k "extra$channel" >/dev/null
		done
		lttng start "$SESSION" >/dev/null
		with_three_descriptors each_passes_preloaded "$(preloading "$ALL_HELPERS")"
		end_session
	done
}

@test "sessions start and end while the program closes and replaces descriptors" {
	choose gcc fd_churn
	in_background with_three_descriptors with_dropin "$ALL_HELPERS" "${CHOSEN[0]}" >output
	wait_until test -d started
	for _ in 1 2 3 4; do
		start_session 'lttng_ust_statedump:*'
		end_session
	done
	rm -r weft.trace
	start_session lttng_ust_libc:malloc
	touch stop
	wait "$PID"
	end_session

	assert_equal "$(cat output)" ok
	assert_equal "$(babeltrace2 weft.trace | grep -c 'size = 70001,')" 1
}

@test "a program built with AddressSanitizer runs both ways" {
	choose gcc on_asan
	pass_recorded
	assert_report '(.locks | length > 0)
		and any(.notes[]; .code == "heap-partial" and (.message | contains("on_asan")))'
	pass_preloaded "$(gcc -print-file-name=libasan.so) $(preloading "$ALL_HELPERS")"
	assert_report '.locks | length > 0'
	ASAN_OPTIONS=verify_asan_link_order=0 pass_preloaded
}

@test "the drop-in works beside LTTng's fork, fd and dl helpers, in either order" {
	local stock closing_ranges=(fd_close_range fd_close_ways)

	# From 2.14 on the fd helper has a close_range() that refuses the usual ~0U, with or without weft.
	! nm -D --defined-only "$(stock_helper fd)" | grep -qw close_range || closing_ranges=()
	stock="$(stock_helper fork) $(stock_helper fd) $(stock_helper dl)"
	choose gcc daemonize fork_threads fork_pty fork_unannounced fork_vfork spawn exit_abruptly \
		fd_close_loop fd_dup2 fd_lowest fd_replace_all "${closing_ranges[@]}" \
		exec_ways cancel_pending on_jemalloc
	pass_preloaded "$stock $(preloading "$ALL_HELPERS")"
	assert_allocations
	pass_preloaded "$(preloading "$ALL_HELPERS") $stock"
	assert_allocations
}

@test "each of the drop-in's libraries looks after the program when it is alone" {
	local helper

	choose gcc-instrumented fork_pty fd_close_range exit_in_handler dlerror_pending
	for helper in $ALL_HELPERS; do
		pass_preloaded "$(preloading "$helper")"
	done
}

@test "a program's own tracepoints arrive in the drop-in, and LTTng's activity does not" {
	choose gcc own_tracepoints
	pass_preloaded
	assert_allocations

	babeltrace2 weft.trace >events
	assert_equal "$(grep -c ' own:step: ' events)" 300
	assert_equal "$(sed -n '/own:step.* number = 0 /,/own:step.* number = 99 /p' events |
		grep -oE 'lttng_ust_(libc|pthread):\w+' | sort | uniq -c | xargs)" \
		"3 lttng_ust_libc:free 3 lttng_ust_libc:malloc"
	refute grep 'lttng_ust_pthread:' events
}

@test "record leaves a program's own tracepoints to the session that wants them" {
	choose gcc own_tracepoints
	mkdir own && cd own && start_session 'own:*' && cd ..
	pass_recorded
	end_session

	assert_equal "$(babeltrace2 own/weft.trace | grep -c ' own:step: ')" 300
	assert_report '.complete and .locks == []'
}

@test "a program with a built-in allocator is patched, or told why its heap is invisible" {
	choose gcc own_malloc
	pass_recorded
	assert_report 'any(.patches.patched[]; .function == "malloc")'
	pass_preloaded
	assert_note own-allocator

	choose gcc on_jemalloc
	pass_preloaded
	assert_report 'has_note("own-allocator") | not'
}

@test "stress-ng verifies its malloc, mutex, pthread and fork stressors under record" {
	stress weft record --
}

@test "stress-ng verifies its malloc, mutex, pthread and fork stressors in the drop-in" {
	start_session --all
	eval "$(weft env)"
	stress env LD_PRELOAD="$(preloading "$ALL_HELPERS")"
	end_session
}
