#!/usr/bin/env bats
# Calls in an ordinary LTTng session: weft's events from the drop-in, and classic ones.

load ../helpers/base
load ../helpers/calls

setup_file() {
	start_daemon
	build calls -finstrument-functions
}

# create_session_without EVENTS: enables all of weft's events but these.
create_session_without() {
	rm -rf weft.trace
	create_session weft:epoch
	lttng enable-event -u -s "$SESSION" -c main 'weft:*' --exclude "weft:epoch,$1" >/dev/null
}

# classic with_stock|with_dropin HELPERS CASE: records the case with classic events only.
classic() {
	rm -rf weft.trace
	start_session 'lttng_ust_cyg_profile*,lttng_ust_statedump:*' vpid vtid
	("$1" "$2" "$PROGRAMS/calls" "$3")
	end_session
}

# reach NAME: waits until the program has paused there.
reach() {
	wait_until test -e "$1.ready"
}

@test "either library records calls, and both together count each once" {
	for helpers in cyg-profile cyg-profile-fast 'cyg-profile cyg-profile-fast' 'cyg-profile-fast cyg-profile'; do
		trace_dropin "$helpers" "$PROGRAMS/calls" jumps

		assert_counts "${JUMPS[@]}"
		assert_report '.complete and .calls.mode == "profile"'
	done
}

@test "tick is used if profile is off, and trace if both are" {
	for pair in tick=weft:calls_profile trace=weft:calls_profile,weft:calls_tick; do
		create_session_without "${pair#*=}"
		lttng start "$SESSION" >/dev/null
		(with_dropin cyg-profile "$PROGRAMS/calls" uneven)
		end_session

		assert_equal "$(calls '.mode, .calls, .functions[0].function, .inclusive_ns > 0' | xargs)" \
			"${pair%=*} 1005 f true"
	done
}

@test "a session that starts in the middle of a stack has the calls from then on" {
	for excluded in weft:calls_tick weft:calls_profile,weft:calls_tick; do
		rm -f first* second* third*
		create_session_without $excluded
		in_background with_dropin cyg-profile "$PROGRAMS/calls" stages
		reach first
		lttng start "$SESSION" >/dev/null
		touch first second third
		wait "$PID"
		end_session

		assert_counts 'leaf 1' 'stack_user 2' 'stack_user;leaf 2' 'pause_at 2' 'pause_at;leaf 2' 'busy 1'
	done
}

@test "functions that return between two sessions are not in the second" {
	start_session 'weft:*'
	in_background with_dropin cyg-profile "$PROGRAMS/calls" stages
	touch first
	reach second
	end_session
	touch second
	reach third
	mv weft.trace earlier
	start_session 'weft:*'
	touch third
	wait "$PID"
	end_session

	assert_equal "$(counts | grep -v ^main | xargs)" 'leaf 1 stack_user 1 stack_user;leaf 1'
	refute grep -q busy <(counts)
}

@test "a forked child has its parent's stack" {
	trace_dropin cyg-profile "$PROGRAMS/calls" forks

	assert_counts 'main 1' 'main;forks 1' 'main;forks;leaf 1' 'main;forks;split 1' \
		'main;forks;stack_user 1' 'main;forks;stack_user;leaf 1'
}

@test "classic events give the same tree, from LTTng's helper too" {
	for preload in with_stock with_dropin; do
		classic $preload cyg-profile jumps

		assert_counts "${JUMPS[@]}"
		assert_equal "$(calls .mode)" classic
		assert_times_add_up
	done
}

@test "the fast classic events give the same tree, alone or beside the others" {
	for helpers in with_stock:cyg-profile-fast 'with_dropin:cyg-profile cyg-profile-fast'; do
		classic "${helpers%:*}" "${helpers#*:}" inlined

		assert_counts 'main 1' 'main;outer 2' 'main;outer;inner 2' 'main;outer;inner;leaf 2'
	done
}
