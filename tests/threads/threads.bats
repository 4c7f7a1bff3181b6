#!/usr/bin/env bats
# weft report threads, and what is idle. Times are compared with the program's own clock.

load ../helpers/base
load ../helpers/threads

setup_file() {
	start_daemon
	build thread-times -DAWAIT_JOB=lock_row -DAWAIT_ROW=wait_for_work
	mv "$PROGRAMS/thread-times" "$PROGRAMS/renamed"
	build thread-times
	export SERVER=$BATS_FILE_TMPDIR/server.trace CLOCK=$BATS_FILE_TMPDIR/clock
	weft record -o "$SERVER" -- "$PROGRAMS/thread-times" server >"$CLOCK"
}

setup() {
	enter_test
	ln -s "$SERVER" server
}

@test "the parts add up to each thread's life, and like threads are one pool" {
	assert_times 'adds_up and all(.pools[]; adds_up) and all(.pools[].threads[]; parts == .wall_ns)
		and .wall_ns == ([.pools[].wall_ns] | add) and .unexplained_ns <= 0.05 * .wall_ns
		and (.pools | map([.name, .thread_count]) | sort) == [["main", 1], ["send_requests", 1], ["serve", 4]]
		and pool("main").wall_ns > 600e6' -i server
}

@test "workers that wait for work, and a main thread that only sleeps, do not bury a row lock" {
	assert_times '.pools[0] | .name == "serve" and .idle_ns > .blocked_ns
		and (first_wait | .state == "blocked" and .object == "row_is_free" and own.function == "await_row"
			and (.wakers[0] | own.function) == "release_row")' -i server
	assert_times 'time_in("blocked"; "await_job") < 0.05 * time_in("idle"; "await_job")
		and time_in("idle"; "handle_request") == 0 and (pool("main") | .idle_ns > .blocked_ns)' -i server

	run -0 weft report threads -i server

	assert_line --regexp '^POOLS +wall +running .* threads +.*sleep .*idle'
	assert_line --regexp "^ +[0-9]+%  blocked +await_row $(location_of thread-times.c 'row wait') < handle_request"
	assert_line --regexp '^ +woken by release_row '
	assert_line --regexp '^ +[0-9]+%  idle +await_job '
	assert_output --partial 'Idle means holding no lock'
}

@test "the names of the functions play no part in what is idle" {
	weft record -- "$PROGRAMS/renamed" server

	assert_times 'time_in("idle"; "lock_row") > 1e9 and time_in("idle"; "wait_for_work") == 0
		and time_in("blocked"; "wait_for_work") > 200e6'
}

@test "the user overrules the rule by function, both ways" {
	assert_times 'pool("serve").idle_ns == 0 and time_in("blocked"; "await_job") > 1e9' \
		-i server --not-idle=await_job
	assert_times 'time_in("blocked"; "flush_row") == 0 and time_in("idle"; "flush_row") > 300e6
		and time_in("idle"; "await_job") > 1e9 and adds_up' -i server --idle=flush_row
	run ! weft report threads -i server --idle=flush_raw
	assert_output --regexp '--idle: .*did you mean flush_row'
}

# A worker may lose its CPU outside any wait. That time has no stack or that of a later sample, so
# the bounds allow for as much as the workers measured themselves.
@test "--under explains a request's latency to within 5% of the program's own clock" {
	runnable=$(measured "$CLOCK" runnable)
	waits=$(($(measured "$CLOCK" row) + $(measured "$CLOCK" flush)))
	assert_times "adds_up and .under == \"handle_request\" and .idle_ns == 0 and .thread_count == 4
		and .wall_ns >= 0.95 * $waits - $runnable
		and .wall_ns <= 1.05 * $(measured "$CLOCK" request) + $runnable" \
		-i server --under=handle_request
	assert_times "(.wall_ns | near_clock($(measured "$CLOCK" row); $runnable))
		and .blocked_by_kind.condition > 0" -i server --under=await_row
	assert_times "(.wall_ns | near_clock($(measured "$CLOCK" flush); $runnable))
		and .blocked_by_kind.sleep > 300e6" -i server --under=flush_row
	for command in 'report threads' annotate 'export --format=folded' 'diff server server'; do
		[[ $command == diff* ]] || command+=' -i server'
		# shellcheck disable=SC2086
		run ! weft $command --under=handle_reqest
		assert_output --partial 'did you mean handle_request?'
	done
}

@test "--thread, --from and --to choose the time, and do not change what is idle" {
	read -r tid idle < <(weft report --json -i server |
		jq -r '.thread_time.pools[0].threads[0] | "\(.tid) \(.idle_ns)"')

	assert_times ".thread_count == 1 and .idle_ns == $idle" -i server --thread="$tid"
	assert_times 'adds_up and pool("main").wall_ns == 300e6' -i server --from=200ms --to=500ms
}

@test "a handler that only computes gets its time from samples, and is unknown without them" {
	weft record -- "$PROGRAMS/thread-times" event_loop
	assert_times '(.running_ns | near(300e6; 0.2)) and .margins.running_ns > 0 and .blocked_ns == 0' \
		--under=compute
	run -0 weft report threads --under=compute
	assert_line --regexp '^THREADS +~[0-9.]+ m?s \+-[0-9]+% under compute '

	weft record --no-cpu -- "$PROGRAMS/thread-times" event_loop
	assert_times '.running_ns == null and .wall_ns == null' --under=compute
	assert_times '.running_ns == null and .blocked_by_kind.poll + .blocked_by_kind.sleep > 100e6' --under=event_loop
	assert_times '.running_ns | near(300e6; 0.2)'
	run -0 weft report threads --under=event_loop
	assert_line --regexp '^1 +main +[0-9.]+ m?s +unknown +unknown '
	run -2 weft check --under=compute --max wall-time=1min
}

@test "a program whose only act is to block on a pipe is not idle" {
	{ wait_until test -e reading && sleep 1 && echo; } |
		weft record -- "$PROGRAMS/thread-times" one_read >clock

	assert_times ".idle_ns == 0 and (.pools[0].stacks[0] | .state == \"blocked\" and .kind == \"pipe\"
		and own.function == \"read_input\"
		and (.time_ns | near_clock($(measured clock read); $(measured clock runnable))))"
}

@test "a loop's only wait is not idle if threads take turns there, or if it holds a lock" {
	weft record -- "$PROGRAMS/thread-times" loops

	assert_times '(pool("take_turns") | .idle_ns == 0 and .blocked_ns > 200e6)
		and (pool("nap_holding") | .idle_ns == 0 and .blocked_ns > 100e6)
		and (pool("nap_freely") | .idle_ns > 5 * .blocked_ns)'
}

@test "a wait on the critical path is not idle" {
	weft record -- "$PROGRAMS/thread-times" pipeline

	assert_times 'adds_up and (pool("consume") | .blocked_ns > 150e6 and .blocked_ns > 5 * .idle_ns)'
	run -0 weft report threads
	assert_regex "$(tr -s ' \n' ' ' <<<"$output")" 'condition has_job, [0-9]+ waits, on the critical path'
}

@test "a thread that main joins is no server just because it polls twice" {
	weft record -- "$PROGRAMS/thread-times" retry

	assert_times '.idle_ns == 0 and time_in("blocked"; "ask_twice") > 250e6'
	run -0 weft report
	assert_line --partial 'blocked in ask_twice'
	refute_output --partial 'The main thread only waits'
}

@test "a trace with only the waits of pthreads says what it lacks" {
	assert_times '(.all_waits | not) and adds_up and .blocked_ns > 0
		and (.unexplained[0].reason | test("only the waits of pthreads"))' -i "$TESTS/traces/format-1"
	run -0 weft report threads -i "$TESTS/traces/format-1"
	assert_regex "$(tr -s ' \n' ' ' <<<"$output")" 'is unexplained: .* record with --waits=on'
	run ! weft export --format=folded --metric=blocked-time -i "$TESTS/traces/format-1"
	assert_output --partial 'has no blocked-time'
}
