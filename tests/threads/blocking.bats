#!/usr/bin/env bats
# The wrappers of blocking calls: their times, objects and wakers.

load ../helpers/record
load ../helpers/threads

setup_file() {
	start_daemon
	build blocking-calls -D_FORTIFY_SOURCE=2 -D_FILE_OFFSET_BITS=64
	mv "$PROGRAMS/blocking-calls" "$PROGRAMS/fortified"
	build blocking-calls -U_FORTIFY_SOURCE
	build blocking-limits
}

# Writes the weft:blocking_call events of ./weft.trace to ./calls, as JSON with objects' names.
list_calls() {
	babeltrace2 weft.trace | sed -En '/weft:(blocking_call|object):/ {
		s/.*\{ (time = )/{ \1/; s/\( ("[^"]*") : container = [0-9]+ \)/\1/
		s/= (0x[0-9A-F]+)/= "\1"/g; s/([a-z_]+) = /"\1": /g; p }' |
		jq -s '(map(select(.name)) | INDEX("\(.image) \(.id)")) as $objects
			| map(select(.kind) | .object = ($objects["\(.image) \(.object)"].name // ""))' >calls
}

# assert_calls [JQ-OPTION...] CONDITION
assert_calls() {
	[[ $(jq "${@:1:$#-1}" "$JQ_TERMS $THREAD_TERMS ${*: -1}" calls) == true ]] ||
		fail "$(echo "not true: ${*: -1}" && jq -c '.[:100][]' calls)"
}

# assert_cases CONDITION: it holds for each line of ./cases, which also gets the waiter's long calls
# of the right kind as .calls, and the report's rows for its function as .rows.
assert_cases() {
	# shellcheck disable=SC2016
	run -0 jq -c --slurpfile calls calls --slurpfile report report.json "$JQ_TERMS $THREAD_TERMS"'
		. as $case
		| .calls = ($calls[0] | map(select(.tid == $case.tid and .kind == $case.kind))
			| sort_by(.since - .time)[:3] | sort_by(.time))
		| .rows = [$report[0].thread_time.pools[].stacks[]
			| select((.state == "blocked" or .state == "idle") and has_frame($case.function)) | {kind, object, time_ns}]
		| select('"$1"' | not)' cases
	assert_output ''
}

# check_cases BACKEND PROGRAM [CASES]: the wakers of the cases that match need not be known.
check_cases() {
	"$1" "$PROGRAMS/$2" >cases
	list_calls
	weft report threads --json >report.json

	assert_equal "$(wc -l <cases)" 25
	# shellcheck disable=SC2016
	{
		# The two bounds differ on a busy machine, by the time that the waiter was kept from a CPU.
		assert_cases '(. as $own | [.calls[] | .time - .since] | add
			| . >= 0.95 * $own.blocked and . <= 1.05 * $own.elapsed)'
		assert_cases '(. as $own | [.rows[] | select(.kind == $own.kind).time_ns] | add // 0
			| . >= 0.95 * $own.blocked and . <= 1.05 * $own.elapsed)'
		assert_cases '(. as $case | all(.calls[]; .object == $case.object
			or ($case.kind == "child" and (.object == "child \(.waker_pid)" or .waker_pid == 0))))'
		assert_cases '(.object == "" or (.rows | max_by(.time_ns).object) == .object)'
		# The collector pairs Unix sockets in its next pass, so only the last round counts.
		assert_cases '((.function | test("'"${3:-^$}"'"))
			or all([.wakers, .calls] | transpose[if .[0][0] > 0 then -1 else 0 end:][];
				.[0] as $waker | .[1] | .waker_pid == .waker_tid
				and if $waker < 0 then .waker_pid != .pid and .waker_pid > 0
				else .waker_pid == $waker end))'
	}
	assert_calls 'all(.[] | select(.waker_pid > 0); .woken >= .since and .woken <= .time)'
}

collector_wakeups() {
	awk '/^voluntary_ctxt/ { print $2 }' "/proc/$(collector_pid)/status"
}

collector_has_woken() {
	(($(collector_wakeups) >= $1))
}

# Records the program, and holds it at its gate until the collector has made a whole pass.
by_gated_record() {
	as_recorder env GATED=1 weft record -- "$@"
	wait_until test -e ready
	wait_until collector_has_woken $(($(collector_wakeups) + 2))
	touch go
	assert_recorder_exits 0
}

@test "each kind of call has its time, its object and its waker" {
	check_cases by_gated_record blocking-calls
}

# There is no collector to pair Unix sockets, and an exec leaves the table of wakers behind.
@test "so it has in the drop-in, under the names of a fortified program with large files" {
	nm -D "$PROGRAMS/fortified" >symbols
	for name in __read_chk __recv_chk __poll_chk __longjmp_chk open64; do
		grep -qw "$name" symbols
	done

	check_cases by_dropin fortified 'in_unix_read|in_system|in_pclose'
}

@test "a long read that never sleeps is running" {
	weft record -- "$PROGRAMS/blocking-limits" long_read >clock
	list_calls

	assert_calls 'any(.kind == "device" and .object == "/dev/zero" and .time - .since > 1e6)'
	assert_times 'time_in("running"; "read_zeroes") > 8e6 and
		time_in("blocked"; "read_zeroes") + time_in("idle"; "read_zeroes")
			< 0.05 * time_in("running"; "read_zeroes") + '"$(measured clock stolen)"
}

@test "a call on a non-blocking socket is marked, and is never blocked" {
	weft record -- "$PROGRAMS/blocking-limits" nonblocking
	list_calls

	assert_calls 'all(.[] | select(.kind == "socket"); .flags == "0x8")
		and all(.[] | select(.kind == "pipe"); .flags == "0x0")'
	assert_report '.thread_time.blocked_by_kind.socket // 0 | . == 0'
}

@test "an fsync has its file, and a vfork child's calls are not its parent's" {
	weft record -- "$PROGRAMS/blocking-limits" vforked sync_log
	list_calls

	assert_calls "none(.[]; .kind == \"sleep\" or .kind == \"pipe\")
		and all(.[] | select(.kind == \"fsync\"); .object == \"$(pwd -P)/log\")"
}

@test "samples stand for the time of short calls, and their number is bounded" {
	weft record -- "$PROGRAMS/blocking-limits" short_calls >clock
	list_calls

	# Time without a CPU is in the samples if it was brief, and else in a call of weight 0.
	for prefix in /dev/zero /dev/; do
		assert_calls "map(select(.object | startswith(\"$prefix\")))
			| (map(select(.weight == 0) | .time - .since) | add // 0) as \$long | map(.weight) | add
			| . >= 0.75 * $(measured clock "cpu:$prefix")
				and . <= 1.25 * ($(measured clock "wall:$prefix") - \$long)"
	done
	# A thread may record 64 shorter calls at once, and one more for each 9 ms.
	assert_calls "(.[-1].time - .[0].since) as \$ns | length < $(measured clock calls) / 10
		and (map(select(.weight > 0)) | length | . > 100 and . < 1e9 / 0.9e6)
		and (map(select(.weight == 0 and .time - .since < 0.2e6)) | length) <= 66 + \$ns / 8e6"
}

@test "a call in a signal handler belongs to the call that it interrupts" {
	weft record -- "$PROGRAMS/blocking-limits" nested
	list_calls

	assert_calls 'map(select(.time - .since >= 20e6).kind) == ["poll"]'
}

@test "a call that is cancelled or never returns has a stack, with both backends" {
	for backend in by_record by_dropin; do
		"$backend" "$PROGRAMS/blocking-limits" never_returns
		list_calls

		assert_calls 'map(select(.kind == "pipe" and .time - .since >= 100e6)) | length == 1'
		assert_times 'time_in("blocked"; "read_for_ever") + time_in("idle"; "read_for_ever") >= 195e6'
	done
}

@test "the stages of a pipeline, and a job of make, are the wakers of those that wait for them" {
	printf 'all: slow quick other\nslow:\n\tsleep 0.3\nquick other:\n\tsleep 0.01\n' >Makefile
	# awk writes once dd is asleep, through stdio, where no wrapper sees it.
	# It exits only when dd has read.
	echo 'BEGIN {
		getline pid <"pid"
		for (file = "/proc/" pid "/stat"; stat !~ /\(dd\) S/; close(file))
			getline stat <file
		for (i = 0; i < 2e6; i++);
		print; fflush(); getline <"done"
	}' >writer.awk
	# shellcheck disable=SC2016
	weft record -- sh -c 'mkfifo pid done
		awk -f writer.awk | { sh -c "echo \$\$ >pid; exec dd count=1 status=none"; echo >done; }
		unset MAKEFLAGS; make -sj2'
	list_calls
	pid_of() { babeltrace2 weft.trace | sed -n "s/.*weft:process.* pid = \([0-9]*\).*command = \"$1.*/\1/p" | head -n 1; }

	assert_calls "map(select(.pid == $(pid_of dd) and .kind == \"pipe\")) | max_by(.time - .since).waker_pid == $(pid_of awk)"
	assert_calls "map(select(.pid == $(pid_of make) and .waker_pid > 0)) | any(.waker_pid == $(pid_of 'sleep 0.3'))
		and all(.waker_pid != .pid)"
}

@test "--waits=off records no call" {
	weft record --waits=off -- "$PROGRAMS/blocking-limits" nested
	list_calls

	assert_calls '. == []'
}
