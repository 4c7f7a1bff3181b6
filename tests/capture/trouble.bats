#!/usr/bin/env bats
# What a recording misses is told when it happens, and again in the last line, with the cure.
# shellcheck disable=SC2016 # Variables in single quotes are for another shell.

load ../helpers/busy

# assert_last_line REGEX
assert_last_line() {
	assert_regex "$(tail -n 1 messages)" "$1"
	refute_regex "$(<messages)" 'wrote weft.trace'
}

has_arenas() {
	(($(grep -c weft-arena "/proc/$(collector_pid)/maps") >= $1))
}

# record_workers ULIMIT-OPTION...
record_workers() {
	as_recorder bash -c 'ulimit "$@" && exec weft record --heap=exact "$BUSY" workers' - "$@" 2>messages
	wait_until test -e ready
}

@test "more workers than the collector has descriptors or a soft limit for are all recorded" {
	for limit in '-n 64' '-Sv 2000000'; do
		rm -f ready go
		# shellcheck disable=SC2086
		record_workers $limit
		wait_until has_arenas 101
		touch go
		assert_recorder_exits 0

		assert_report '.complete and (.processes | length) == 101
			and ([.heap.stacks[] | select(.stack[0].function == "allocate").allocations] | add) == 10000'
	done
}

assert_crowd_recorded() {
	assert_recorder_exits 0
	assert_report '.complete and (.processes | length) == 101'
}

@test "a worker is recorded though the collector has hung up on it for want of descriptors" {
	build_recorded crowd
	as_recorder bash -c 'ulimit -n 64 && exec weft record "$0" slow' "$PROGRAMS/record/crowd"

	assert_crowd_recorded
}

@test "a worker is recorded though the kernel has too many descriptors in transit" {
	build_recorded crowd
	start_recording "$PROGRAMS/record/crowd" unread
	wait_until test -e ready
	collector_pid >pid
	mv pid collector

	assert_crowd_recorded
}

@test "workers that a hard limit leaves no room for are counted, and no check passes" {
	record_workers -v 2000000
	wait_until grep -q "is not recorded.*raise 'ulimit -v'" messages
	touch go
	assert_recorder_exits 0

	missed=$((101 - $(report '.processes | length')))
	assert_missing processes-missed ": $missed"
	assert_last_line "is incomplete: $missed processes are not recorded"
	run ! weft check --max alloc-count=9000
	assert_output --partial 'CANNOT TELL'
}

@test "a program never waits for the collector once weft record has been killed" {
	record_busy --heap=exact -- count_sleeps >sleeps
	wait_until test -e ready
	collector=$(collector_pid)

	kill -KILL "$RECORDER"
	wait_until has_ended "$collector"
	touch go

	# Waiting for the drain is thousands of short sleeps.
	wait_until test -s sleeps
	assert [ "$(<sleeps)" -lt 20 ]
}

@test "the output folder is removed, emptied or moved" {
	for change in 'rm -r weft.trace' 'rm -r weft.trace/ust' 'mv weft.trace elsewhere'; do
		rm -f stop
		start_recording "$CONTEND" until=stop exit=7
		wait_until has_waits_on_disk

		$change
		wait_until grep -q 'the output folder was moved, or it or its files were removed' messages
		touch stop

		assert_recorder_exits 7
		assert_last_line '(has no trace|is incomplete): the output folder .* record again'
		has_no_session
	done
}

has_more_waits() {
	[[ $(report ".locks[0].waits > $1" 2>/dev/null) == true ]]
}

@test "the user's own files and rotations do not end a recording" {
	start_recording "$CONTEND" until=stop
	wait_until test -e weft.trace/ust
	head -c 1M /dev/zero >weft.trace/notes
	wait_until has_waits_on_disk
	rm weft.trace/notes
	lttng rotate "$(sessions)"
	before=$(report '.locks[0].waits')

	wait_until has_more_waits $((before + 150))
	stop_busy

	assert_regex "$(<messages)" '^weft: wrote weft.trace'
}

@test "a trace with a torn packet is not said to be written" {
	start_recording "$CONTEND" until=stop
	wait_until has_waits_on_disk

	stream=$(find weft.trace -name 'weft_*' ! -name '*.idx' -size +0 | head -n 1)
	dd if=/dev/zero of="$stream" bs=4 count=1 conv=notrunc status=none
	stop_busy

	assert_last_line 'is incomplete: the trace is damaged'
}

@test "an upgrade that drops the preload is told of, and no snapshot hides it" {
	cure="without LD_PRELOAD or WEFT_RECORDING.*'env LD_PRELOAD; env WEFT_RECORDING;'"
	record_busy --flight-recorder -- upgrade
	wait_until grep -q "/proc/self/exe (pid [0-9]*) is not recorded: .*$cure" messages

	run -0 weft snapshot
	assert_line --regexp "the snapshot is incomplete: .*$cure"
	assert_missing recording-failed 'is not recorded'

	touch quit
	wait_until grep -q 'waiting for 1 more' messages
	run -1 weft snapshot
	assert_output --regexp "no recorded process is running.*$cure"
	stop_busy
	assert_last_line "is incomplete: .*$cure"
}

@test "every way of starting a program without the preload is in the last line" {
	build record/contend -static -o "$PROGRAMS/static"
	for step in exec spawn system; do
		weft record "$CONTEND" "$step=$PROGRAMS/static" 2>messages
		assert_last_line "is incomplete: $PROGRAMS/static .* is not recorded: .*static"
	done
	weft record sh -c 'for i in 1 2 3; do env -u WEFT_RECORDING true; done' 2>messages
	assert_last_line 'true .* is not recorded, nor are 2 more: .*WEFT_RECORDING'
}

@test "programs that are recorded, or are not found, raise no alarm" {
	weft record sh -c 'for i in $(seq 50); do env true; ./absent; done 2>/dev/null
		"$CONTEND" spawn=/bin/true system=true fork exec=/bin/true' 2>messages

	assert_equal "$(wc -l <messages)" 1
	assert_regex "$(<messages)" '^weft: wrote weft.trace'
}

@test "a snapshot fails once the session has been stopped" {
	record_busy --flight-recorder -- idle
	wait_until test -e ready

	lttng stop "$(sessions)"

	run -1 weft snapshot
	assert_output --partial 'session is not running'
	stop_busy
	assert_last_line "has no snapshot of this run: LTTng's session ended"
}

has_signals() {
	[[ $(xargs 2>/dev/null <signals) == "$1" ]]
}

@test "signals reach a program that has daemonized, and not its worker" {
	as_recorder setsid weft record "$BUSY" daemonize idle 2>messages
	wait_until grep -q 'waiting for' messages
	wait_until has_arenas 2

	kill -WINCH -- "-$RECORDER"
	kill -HUP "$RECORDER"
	wait_until has_signals 01
	kill -USR1 "$RECORDER"
	wait_until has_signals '01 10'
	stop_busy

	assert has_signals '01 10'
	assert_report '.complete and ([.notes[].code] | index("still-running") | not)'
}

@test "a hang-up of the whole job ends the recording, and does not reach a daemon" {
	as_recorder setsid weft record "$BUSY" daemonize idle 2>messages
	wait_until grep -q 'waiting for' messages

	kill -HUP -- "-$RECORDER"

	assert_recorder_exits 0
	assert [ ! -e signals ]
	assert_report 'any(.notes[]; .code == "still-running")'
}
