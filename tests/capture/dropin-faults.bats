#!/usr/bin/env bats
# The drop-in in programs that end, crash, fork and log in awkward ways.

load ../helpers/heap
load ../helpers/calls
load ../helpers/harmless

# assert_whole_trace SIZE COUNT: the trace has that many allocations of that size. A half-written
# event would make the rest of its stream unreadable.
assert_whole_trace() {
	babeltrace2 weft.trace 2>warnings | grep -F "size = $1," >events
	assert_equal "$(grep -c lttng_ust_libc:malloc events)" "$2"
	assert_equal "$(cat warnings)" ''
}

@test "a process ends with its last thread, with no session and with any of the libraries" {
	choose gcc main_thread_exits last_thread

	for helpers in $ALL_HELPERS "$ALL_HELPERS"; do
		each_passes_preloaded "$(preloading "$helpers")"
	done
}

@test "a process ends with its last thread in a session, and its exit handlers are recorded" {
	choose gcc-instrumented last_thread
	pass_preloaded

	assert_allocations
	assert_report 'has_note("no-end") | not'
}

@test "a stack that overflows leaves no event half-written" {
	for variant in gcc-instrumented clang-instrumented; do
		rm -rf weft.trace
		choose "$variant" stack_overflow
		create_session 'weft:*,lttng_ust_libc:*' vtid procname ip
		# A filter takes more stack than anything else in an event.
		lttng enable-event -u -s "$SESSION" -c main 'lttng_ust_cyg_profile:*' --filter 'addr != 0'
		lttng start "$SESSION"
		each_passes_preloaded "$(preloading 'libc-wrapper cyg-profile')"
		end_session

		assert_whole_trace 70001 1
		assert_report .complete
	done
}

@test "a signal that kills the process leaves no event half-written" {
	choose gcc killed_ways
	create_session lttng_ust_pthread:pthread_mutex_unlock
	lttng enable-event -u -s "$SESSION" -c main 'lttng_ust_libc:*'
	lttng start "$SESSION"
	each_passes_preloaded "$(preloading "$ALL_HELPERS")"
	end_session

	assert_whole_trace 70001 27
}

@test "with no session, the drop-in catches no signal" {
	# Signals 32 and 33 are glibc's own.
	run -0 with_dropin "$ALL_HELPERS" sed -n 's/^SigCgt:\s*//p' /proc/self/status

	assert_output --regexp '^[0-9a-f]{16}$'
	assert_equal "$((0x$output & ~(3 << 31)))" 0
}

@test "a fatal signal still kills a process whose sandbox forbids sigaction" {
	build killed-in-sandbox
	start_session 'weft:*'

	run -143 with_dropin "$ALL_HELPERS" timeout -s KILL 60 "$PROGRAMS/killed-in-sandbox"
}

# calls_of FUNCTION: prints how often it was called, in all processes.
calls_of() {
	counts | awk -v name="$1" '$1 ~ "(^|;)" name "$" { sum += $2 } END { print sum + 0 }'
}

@test "a signal that arrives during a fork has its handler recorded, in the parent and the child" {
	build signal-in-fork -finstrument-functions
	trace_dropin cyg-profile "$PROGRAMS/signal-in-fork"

	assert_equal "$(calls_of on_timer) $(calls_of on_parent_signal)" '20 20'
	assert_report .complete
}

@test "a handler that must run before a child is traced is counted as lost" {
	build signal-in-fork -finstrument-functions
	trace_dropin cyg-profile "$PROGRAMS/signal-in-fork" raise

	assert_report '.notes | any(.code == "signal-handler" and (.message | endswith(": 20")))'
}

@test "tracef, tracelog and a program's tracepoints add nothing to its heap" {
	build lttng-logging -I"$TESTS/programs" "$TESTS/programs/own-provider.c" -llttng-ust -llttng-ust-common
	start_session --all
	(with_dropin libc-wrapper "$PROGRAMS/lttng-logging")
	end_session

	assert_equal "$(figures main allocations bytes live_bytes)" '100 7000100 0'
	assert_report '.complete and .heap.live_bytes == 0'
	babeltrace2 weft.trace >events
	for event in lttng_ust_tracef:event lttng_ust_tracelog: own:step; do
		assert_equal "$(grep -c " $event" events)" 100
	done
	assert_equal "$(sed -n '/ lttng_ust_tracef:/,/own:step.* number = 99 /p' events |
		grep -oE 'lttng_ust_libc:\w+' | sort | uniq -c | xargs)" \
		'99 lttng_ust_libc:free 99 lttng_ust_libc:malloc'
}

@test "a worker reaches the daemon after its parent has overwritten the environment" {
	build set-title
	trace_dropin libc-wrapper "$PROGRAMS/set-title"

	assert_report '.complete and ([.heap.stacks[] | select(.largest == 70001)] | length == 1)'
}

@test "taking liblttng-ust's descriptors is reported as a gap, after which tracing goes on" {
	build slow-shutdown -shared -fPIC
	choose gcc fd_replace_all
	pass_preloaded "$PROGRAMS/slow-shutdown $(preloading "$ALL_HELPERS")"

	assert_allocations
	assert_report '.notes | any(.code == "paused" and .loss)'
}

@test "a liblttng-ust that lacks a fork hook is named, and the program still forks" {
	build hide-symbol -shared -fPIC
	eval "$(weft env)"

	run -0 env LD_PRELOAD="$PROGRAMS/hide-symbol $(preloading pthread-wrapper)" \
		bash -c '(echo child) && echo parent'

	assert_line --index 0 --partial 'has no lttng_ust_urcu_before_fork, so the drop-in records nothing'
	assert_equal "${lines[*]:1}" 'child parent'
}

@test "a fork in a session is noted, so that the report can name a child that it lacks" {
	build set-title
	create_session 'weft:*'
	lttng untrack -u -s "$SESSION" --all --vpid
	lttng start "$SESSION"
	(pid=$BASHPID && lttng track -u -s "$SESSION" --vpid="$pid" &&
		with_dropin libc-wrapper "$PROGRAMS/set-title")
	end_session

	assert_report '.notes | any(.code == "not-traced" and (.message | contains("forked children")))'
}
