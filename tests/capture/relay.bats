#!/usr/bin/env bats
# Recordings to a relay that are left on: outages, --max-size, and a flight recorder.

load ../helpers/heap

export GROWTH=$PROGRAMS/growth

setup_file() {
	start_daemon
	build growth
}

setup() {
	enter_test
	until PORT=$((20000 + RANDOM % 3000 * 3)) &&
		[[ -z $(ss -Htan "sport >= :$PORT and sport <= :$((PORT + 2))") ]]; do :; done
	URL=net://127.0.0.1:$PORT:$((PORT + 1))
}

teardown() {
	cat messages relay-messages || true # bats shows this only after a failure.
	touch stop
	leave_test
}

relay_listens() {
	(($(ss -Hltnp | grep -c "pid=$RELAY,") == 3))
}

start_relay() {
	in_background lttng-relayd --output="$PWD/relay" -C "tcp://127.0.0.1:$PORT" \
		-D "tcp://127.0.0.1:$((PORT + 1))" -L "tcp://127.0.0.1:$((PORT + 2))" 2>>relay-messages
	RELAY=$PID
	wait_until relay_listens
}

kill_relay() {
	kill -KILL "$RELAY"
	wait "$RELAY" || true
}

# has_said TEXT COUNT
has_said() {
	(($(grep -c "$1" messages) >= $2))
}

has_heap_on_relay() {
	[[ $(weft report --json -i "$1" 2>/dev/null | jq '.heap.allocations > 0') == true ]]
}

# outage NUMBER [COMMAND...]: runs the command while the relay is dead.
outage() {
	kill_relay
	wait_until has_said 'has gone' "$1"
	"${@:2}"
	start_relay
	wait_until has_said 'has resumed' "$1"
}

stop_growth() {
	touch stop
	assert_recorder_exits 0
}

read_from() {
	ln -sfn "$1" weft.trace
}

start_second_process() {
	mkdir second
	touch start-second
	ask second/reload second/reloaded
}

@test "a stream resumes after an outage, and its report states the gap and has the right live heap" {
	start_relay
	# shellcheck disable=SC2016
	as_recorder weft record --url "$URL" --heap=exact sh -c \
		'"$GROWTH" >steps & until [ -e start-second ]; do sleep 0.1; done; cd second && exec "$GROWTH" >steps' 2>messages
	wait_until has_heap_on_relay relay
	outage 1 eval 'ask reload reloaded && start_second_process'
	touch second/stop
	stop_growth

	run tail -n 1 messages
	assert_output --regexp 'incomplete: the relay was out of reach for [0-9.]+ s, in 1 outage'
	read_from relay
	assert_missing relay-outage 'the relay was out of reach for '
	assert_report '[.notes[] | select(.loss).code] - ["cut-short", "not-traced"] == ["relay-outage"]'
	# Each process freed 4 MiB of these during the outage, and the second one began in it.
	assert_equal "$(figures load_settings live_blocks)" 2
	assert_equal "$(figures leak_session live_blocks)" $(($(<steps) + $(<second/steps)))
	has_no_session
}

assert_relay_within() {
	assert [ "$(du -sk relay | cut -f1)" -le "$1" ]
}

@test "a bounded stream stays within its size through outages, and what is left can be read" {
	limit_kib=$((4096 * $(nproc --all)))
	start_relay
	as_recorder weft record --url "$URL" --heap=exact --max-size="${limit_kib}KiB" "$GROWTH" 2>messages
	for round in 1 2 3; do
		((round == 1)) || outage $((round - 1))
		for _ in $(seq "$(nproc --all)"); do
			ask flood flooded
		done
		assert_relay_within "$limit_kib"
	done
	stop_growth

	assert_relay_within "$limit_kib"
	sessions=(relay/*/*)
	assert_equal "${#sessions[@]}" 3
	read_from "${sessions[2]}"
	assert_report ".complete and .heap.allocations > 1000 and .heap.allocations < 700000 * $(nproc --all)"
	assert_equal "$(figures fill_cache allocations live_bytes)" "0 $((3 << 20))"
}

@test "the recording of a drop-in resumes too" {
	start_relay
	in_background with_dropin 'pthread-wrapper libc-wrapper' "$GROWTH"
	traced=$PID
	ask reload reloaded
	as_recorder weft record --url "$URL" -p "$traced" 2>messages
	wait_until has_heap_on_relay relay
	outage 1
	sessions=(relay/*/*)
	wait_until has_heap_on_relay "${sessions[1]}"
	stop_growth

	read_from relay
	assert_missing relay-outage
}

@test "a flight recorder sends its snapshots, keeps those that it cannot send, and goes on" {
	start_relay
	as_recorder weft record --url "$URL" -o local --heap=exact --flight-recorder=2MiB "$GROWTH" 2>messages
	ask flood flooded
	weft snapshot -i local
	kill_relay
	run -0 weft snapshot -i local
	assert_output --partial "it was not sent to $URL, as the relay does not answer"
	start_relay
	ask reload reloaded
	weft snapshot -i local
	stop_growth

	sent=(relay/*/*/request-*)
	kept=(local/snapshots/*)
	assert_equal "${#sent[@]} ${#kept[@]}" '2 3'
	for snapshot in "${sent[0]}" "${kept[1]}"; do
		read_from "$snapshot"
		assert_report .complete
		assert_equal "$(figures load_settings allocations live_blocks)" '0 5'
	done
	read_from relay
	assert_report '.complete and has_note("snapshot")'
	assert_note snapshots-unsent 'did not reach the relay: 1 on '
	assert_equal "$(figures load_settings live_blocks)" 1
}

@test "a flight recorder stops sending before it exceeds --max-size on the relay" {
	limit_kib=$((4096 * $(nproc --all) + 1024))
	start_relay
	as_recorder weft record --url "$URL" --heap=exact --flight-recorder=2MiB \
		--max-size="${limit_kib}KiB" "$GROWTH" 2>messages
	ask flood flooded
	for _ in $(seq $((2 * $(nproc --all) + 3))); do
		run -0 weft snapshot
		assert_relay_within "$limit_kib"
	done
	assert_output --partial 'have used up --max-size'
	stop_growth
	has_heap_on_relay relay
}
