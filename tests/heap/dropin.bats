#!/usr/bin/env bats
# The heap in a session of the user's own: through the drop-in, and from classic events.

load ../helpers/heap

setup_file() {
	start_daemon
	build heap
	build operators -std=c++17
}

# start_mode MODE: starts a session with that heap mode. If several are enabled, auto takes
# precedence over sample, and sample over exact.
start_mode() {
	create_session weft:end
	lttng enable-event -u -s "$SESSION" -c main 'weft:*' \
		--exclude "weft:heap_auto$([[ $1 == sample ]] || echo ,weft:heap_sample)" >/dev/null
	lttng start "$SESSION" >/dev/null
}

@test "weft:* gives the heap of four threads, and none of LTTng's" {
	trace_dropin libc-wrapper "$HEAP" threads hello

	assert_threads_case
	assert_report '.complete and .locks == null and (.heap | .exact and .live_bytes == 3996)'
}

@test "each mode has its event" {
	for mode in exact sample; do
		rm -rf weft.trace
		start_mode $mode
		(with_dropin libc-wrapper "$HEAP" mix)
		end_session
		modes+=("$(report '.heap | "\(.sample_bytes) \(.allocations == 1000001)"')")
	done

	assert_equal "${modes[0]}" "null true"
	assert_regex "${modes[1]}" '^524288 '
}

@test "without the libc wrapper, the heap is not recorded" {
	trace_dropin pthread-wrapper "$HEAP" under_locks

	assert_report '.heap == null and .locks[0].waits == 2'
}

@test "processes with different wrappers are each named for what they lack" {
	start_session 'weft:*'
	(with_dropin pthread-wrapper "$HEAP" hello)
	(with_dropin libc-wrapper "$PROGRAMS/operators")
	end_session

	assert_regex "$(report '.notes[] | select(.code == "locks-partial").message')" '/operators '
	assert_regex "$(report '.notes[] | select(.code == "heap-partial").message')" '/heap '
}

@test "with both wrappers, allocations are joined to their holders" {
	trace_dropin 'libc-wrapper pthread-wrapper' "$HEAP" under_locks

	# A holder also allocates when it starts its waiter.
	assert_report '[.locks[0].holders[].allocated.stacks[]? | select(any(.stack[]; .function == "fill"))
		| .allocations] | sort == [30, 200]'
}

@test "jemalloc's operators count once" {
	start_session 'weft:*'
	(eval "$(weft env)" && LD_PRELOAD="$(preloading libc-wrapper) libjemalloc.so.2" "$PROGRAMS/operators")
	end_session

	assert_equal "$(figures every_form allocations bytes live_blocks)" "12 17280 0"
	assert_report '.heap.live_bytes == 777'
}

@test "a session begun mid-run counts the frees of unknown blocks" {
	in_background with_dropin libc-wrapper "$HEAP" late
	wait_until test -e ready
	start_mode exact
	touch go
	wait "$PID"
	end_session

	assert_report '.heap | .unknown_frees >= 1 and .allocations == 3 and .live_bytes == 999'
	assert_note heap-unknown-frees
}

has_block_on_disk() {
	lttng rotate "$SESSION" >/dev/null && [[ $(figures in_parent allocations 2>/dev/null) == 1 ]]
}

@test "a block that was freed while the session was stopped is no leak" {
	start_session 'weft:*'
	in_background with_dropin libc-wrapper "$HEAP" paused
	wait_until has_block_on_disk
	lttng stop "$SESSION" >/dev/null
	touch go
	wait_until test -e freed
	lttng start "$SESSION" >/dev/null
	touch again
	wait "$PID"
	end_session

	assert_equal "$(figures in_parent live_bytes doubtful_bytes)" "0 500000"
}

classic_heap() {
	start_session 'lttng_ust_libc:*,lttng_ust_statedump:*' vpid vtid ip
	("$1" libc-wrapper "$HEAP" threads reallocs)
	end_session

	assert_equal "$(figures churn allocations bytes temporary live_bytes)" "40000 1920000 40000 0"
	assert_equal "$(figures leak live_bytes) $(figures survive_failure live_bytes)" "3996 111"
	assert_equal "$(figures grow allocations peak_bytes live_bytes)" "15 16777216 0"
	assert_report '.heap.live_bytes == 3996 + 111'
	run -0 weft report heap
	assert_line --regexp "leak $(location_of heap.c leak) +\(12 blocks"
}

@test "the drop-in's classic events give the heap by call site" {
	classic_heap with_dropin
}

@test "the stock helper's events give the heap by call site" {
	classic_heap with_stock
}

@test "classic events with no contexts give the totals, and say what they lack" {
	start_session 'lttng_ust_libc:*'
	(with_dropin libc-wrapper "$HEAP" reallocs)
	end_session

	assert_report '.heap.peak_bytes >= 16777216 and any(.notes[]; .code == "classic-contexts")'
}
