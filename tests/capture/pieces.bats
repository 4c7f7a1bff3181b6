#!/usr/bin/env bats
# Recordings that keep only a part: the flight recorder, rotation, and a session of the user's.

load ../helpers/service

snapshots() {
	find weft.trace/snapshots -mindepth 1 -maxdepth 1 -name '[0-9]*' | sed 's/.*T[0-9]*-//' | sort | xargs
}

has_snapshot() {
	[[ $(snapshots) == *"$1"* ]]
}

@test "a flight recorder writes nothing until it is asked, and each snapshot stands alone" {
	record_service --flight-recorder -- serve
	await_round
	assert_equal "$(find weft.trace -type f -size +0 ! -name '.*')" ''
	run -1 weft report
	assert_output --partial "has written no snapshot to weft.trace; while it runs, 'weft snapshot'"

	first=$(weft snapshot)
	await_round
	second=$(weft snapshot)
	stop_service

	assert_equal "$(snapshots)" 'request-1 request-2'
	assert_whole "$first"
	assert_whole "$second"
	assert_whole weft.trace
	# shellcheck disable=SC2016 # The variable is jq's.
	assert_report --arg latest "$second" \
		'any(.notes[]; .code == "snapshot" and (.message | contains($latest)))'
	has_no_session
}

@test "a snapshot shows an old deadlock with names and lines, after millions of later events" {
	record_service --flight-recorder=2MiB --heap=exact -- deadlock earliest flood serve
	await_round
	wait_until grep -q DEADLOCK messages

	latest=$(weft snapshot)
	stop_service

	assert_equal "$(snapshots)" 'deadlock-1 request-2'
	assert [ "$(du -sk "$latest" | cut -f1)" -le $((2100 * $(nproc --all))) ]
	assert_report '.complete and ([.heap.stacks[].stack[0].function] | index("hold_queue") and (index("earliest") | not))'
	# It was two seconds old at the first snapshot, whatever this one covers.
	assert_report '[.deadlocks[0].threads[].wants.wait_ns > 2e9] == [true, true]'
	assert_equal "$(report '[.deadlocks[0].threads[] | .holds[0], .wants | "\(.lock) \(.stack[0].line)"] | sort | join(" ")')" \
		"$(for lock in first_lock second_lock; do
			echo "$lock $(line_of service.c holds) $lock $(line_of service.c wants)"
		done | xargs)"
}

@test "a crash writes a snapshot, and a clean end does not" {
	run -139 weft record --flight-recorder "$SERVICE" brief_wait crash
	assert_equal "$(snapshots)" crash-1
	assert_whole weft.trace

	run -0 weft record --flight-recorder "$SERVICE" brief_wait
	assert_equal "$(snapshots)" crash-1
	assert_output --partial 'the flight recorder wrote none'
	assert_whole weft.trace
}

@test "a worker's crash writes a snapshot while its parent goes on" {
	record_service --flight-recorder -- child_crashes idle

	wait_until has_snapshot crash-1
	stop_service

	assert_whole weft.trace
}

@test "a long wait writes one snapshot, and a shorter one none" {
	weft record --flight-recorder --snapshot-on-wait=1s "$SERVICE" long_wait
	assert_equal "$(snapshots)" wait-1
	assert_whole weft.trace
	assert_report '.locks[0].longest_ns > 1e9'

	weft record --flight-recorder --snapshot-on-wait=10min "$SERVICE" brief_wait
	assert_equal "$(snapshots)" ''
}

@test "the oldest snapshots make way for new ones, and the user's files do not" {
	record_service --flight-recorder=2MiB --heap=exact "--max-size=$((2 * $(nproc --all) + 1))MiB" -- flood idle
	wait_until test -e ready

	first=$(weft snapshot)
	touch "$first.tar"
	mkdir weft.trace/snapshots/my-notes
	while [[ -e $first ]]; do
		latest=$(weft snapshot)
		assert [ "${latest##*-}" -le $((2 * $(nproc --all) + 2)) ]
	done
	stop_service

	assert [ -e "$first.tar" -a -d "$latest" ]
	assert [ -d weft.trace/snapshots/my-notes ]
	run -125 weft record true
	assert_output --partial 'is not just a trace that weft recorded'
}

@test "a snapshot needs a flight recorder that is running" {
	run -1 weft snapshot
	assert_output --partial 'nothing is recording to weft.trace'
	record_service -- idle
	wait_until test -e ready
	run -1 weft snapshot
	assert_output --partial 'snapshots need --flight-recorder'
	stop_service
}

chunks() {
	find weft.trace/archives -mindepth 1 -maxdepth 1 | sort -t- -k3n
}

has_chunks() {
	(($(chunks 2>/dev/null | wc -l) >= $1))
}

# LTTng rotates only twice a second. A chunk that weft has divided has milliseconds in its name.
has_divided_chunk() {
	[[ $(chunks) =~ T[0-9]{6}\. ]]
}

@test "each chunk and each run of chunks gives a report, and together they have every allocation" {
	record_service --rotate-time=150ms --heap=exact -- flood serve
	await_round
	wait_until has_chunks $(($(chunks | wc -l) + 8))
	wait_until has_divided_chunk
	stop_service

	mapfile -t all < <(chunks)
	total=0
	for chunk in "${all[@]}"; do
		weft report --json -i "$chunk" >report.json
		assert_equal "$(jq -c '[.notes[] | select(.loss).message]' report.json)" '[]'
		((total += $(jq .heap.allocations report.json))) || true
	done
	assert_whole "${all[@]: -3:2}"
	assert_whole weft.trace
	assert_report ".heap | .allocations == $total and .stacks[0].allocations == 2000000 and .unknown_frees == 0"
}

@test "no empty chunks follow the program's end" {
	record_service --rotate-time=100ms -- serve
	wait_until has_chunks 1
	kill -STOP "$RECORDER"
	touch stop
	wait_until has_ended "$(pgrep -x -P "$RECORDER" service)"
	sleep 0.5 # No chunk may be cut during this time.
	kill -CONT "$RECORDER"
	assert_recorder_exits 0

	weft report -i "$(chunks | tail -n 1)"
}

@test "a running session of the user's is fed, beside its own events, and left running" {
	start_session 'lttng_ust_libc:malloc'
	weft record --session "$SESSION" "$SERVICE" brief_wait
	(with_stock libc-wrapper "$SERVICE" earliest)
	end_session

	assert_whole weft.trace
	run -0 babeltrace2 weft.trace
	assert_line --partial 'lttng_ust_libc:malloc: { cpu_id = '
}

@test "a session that was only created is started, and stopped again" {
	SESSION=test-$$
	lttng create "$SESSION" --output="$PWD/mine"

	weft record --session "$SESSION" "$SERVICE" brief_wait

	assert_whole mine
	assert [ ! -e weft.trace ]
	run -0 lttng --mi xml list "$SESSION"
	assert_output --partial '<enabled>false</enabled><snapshot_mode>'
}

@test "destinations that make no sense are refused before the program runs" {
	refused() {
		run "$1" weft record "${@:3}" touch ran
		assert_output --partial "$2"
		assert [ ! -e ran -a ! -e weft.trace ]
	}

	refused -125 "there is no LTTng session named 'nobody-made-it'" --session nobody-made-it
	refused -2 '--session excludes --url' --session a --url net://127.0.0.1
	refused -2 'leave nothing on this disk' --url net://127.0.0.1 -o here
	refused -2 'needs a --max-size of at least' --url net://127.0.0.1 --max-size=200k
	refused -2 '--on-snapshot needs --flight-recorder' --on-snapshot=true
	refused -2 'the command is empty' --flight-recorder --on-snapshot=' '
	refused -2 'no chunks to rotate' --flight-recorder --rotate-time=1s
	refused -2 'needs --flight-recorder' --snapshot-on-wait=1s
	refused -2 'needs at least 2MiB' --flight-recorder=4k
	refused -125 'free in /dev/shm' --flight-recorder=900TiB
	refused -2 'needs a --max-size of at least' --flight-recorder --max-size=1M
	refused -2 'sees no wait with --locks=off' --flight-recorder --snapshot-on-wait=1s --locks=off
	refused -2 'has no calls to limit' --calls=off --depth=3
	refused -2 'room for two chunks' --rotate-size=1M --max-size=1M
	refused -2 "takes a size such as 512k or 2MiB, not 'big'" --max-size=big
	in_background with_dropin pthread-wrapper sleep 600
	wait_until grep -q libweft-dropin "/proc/$PID/maps"
	run -2 weft record -p "$PID" --rotate-time=200ms
	assert_output --partial 'with -p, --rotate-time needs at least 1s'
}
