#!/usr/bin/env bats
# A recording stays within the size that it was given, and within the disk.
# shellcheck disable=SC2317 # on_small_disk calls the functions that it is given.

load ../helpers/busy

kibibytes() {
	du -sk "$1" 2>/dev/null | cut -f1
}

chunks() {
	find weft.trace/archives -mindepth 1 -maxdepth 1 -name '[0-9]*' | sort -t- -k3n
}

has_chunk_number() {
	local newest

	newest=$(chunks | tail -n 1)
	[[ $newest && ${newest##*-} -ge $1 ]]
}

is_within() {
	(($(kibibytes weft.trace) <= $1))
}

assert_stacks_whole() {
	assert_report '.complete and .heap.stacks[0].stack[0].function == "allocate"'
}

@test "--max-size holds over many rotations" {
	record_busy --heap=exact --max-size=1MiB -- steady
	for number in 5 10 15 20 25 30; do
		wait_until has_chunk_number $number
		wait_until is_within 1024
	done
	stop_busy

	assert is_within 1024
	assert [ "$(kibibytes weft.trace)" -ge 256 ]
	assert_regex "$(<messages)" '^weft: wrote weft.trace'
	assert_stacks_whole
	weft record true
	assert [ -d weft.trace.old/archives ]
}

@test "--rotate-size goes on cutting chunks of that size, and loses nothing between them" {
	record_busy --heap=exact --rotate-size=256KiB -- steady
	wait_until has_chunk_number 9
	stop_busy

	mapfile -t sizes < <(chunks | xargs du -sk | cut -f1 | sort -n)
	echo "sizes: ${sizes[*]}"
	median=${sizes[${#sizes[@]} / 2]}
	assert [ "$median" -ge 200 -a "$median" -le $((400 + 12 * $(nproc --all))) ]
	assert_stacks_whole
	assert_report '.heap | .allocations % 400 < 10 and .unknown_frees == 0'
}

@test "--max-size holds for a program that writes more than that between two of LTTng's rotations" {
	record_busy --heap=exact --max-size=1MiB -- flood
	for _ in {1..30}; do
		rm -f served
		wait_until test -e served
	done
	wait_until is_within 1024
	stop_busy

	assert is_within 1024
	assert_stacks_whole
}

@test "--max-size keeps the newest events that fit, however large the last chunks are" {
	for rounds in {5..14}; do
		rm -f stop
		record_busy --heap=exact --max-size=1MiB -- flood
		for _ in $(seq "$rounds"); do
			rm -f served
			wait_until test -e served
		done
		stop_busy

		assert is_within 1024
		assert [ "$(kibibytes weft.trace)" -ge 448 ]
		assert_report '.complete and .heap.allocations >= 5000'
	done
}

@test "a flight recorder shrinks to fit --max-size, and its snapshots stay within it" {
	limit=$((2048 * $(nproc --all) + 1024))
	record_busy --flight-recorder --heap=exact --max-size=${limit}KiB -- flood
	for _ in {1..8}; do
		rm -f served
		wait_until test -e served
		latest=$(weft snapshot)
		assert is_within $limit
		assert [ -d "$latest" ]
	done
	stop_busy

	assert_regex "$(<messages)" 'keeps only 2 MiB for each CPU'
	assert [ ! -e "$(echo weft.trace/snapshots/*-request-1)" ]
	assert_stacks_whole
}

@test "each stall writes one snapshot, which holds it" {
	record_busy --flight-recorder=2MiB --snapshot-on-wait=50ms --heap=exact -- stalls
	assert_recorder_exits 0

	assert_equal "$(find weft.trace/snapshots -mindepth 1 -maxdepth 1 | wc -l)" 6
	for number in {1..6}; do
		weft report --json -i weft.trace/snapshots/*-wait-"$number" >report.json
		jq -e --arg name "stall-$number" '.complete and any(.locks[];
			.longest_ns > 50e6 and any(.holders[].threads[]?; .name == $name))' report.json ||
			fail "$(weft report locks -i weft.trace/snapshots/*-wait-"$number")"
	done
}

# on_small_disk FUNCTION: it records to small/trace, which becomes weft.trace afterwards.
on_small_disk() {
	mkdir small
	with_small_tmpfs small 8m "$1"
}

@test "a recording with no limit ends whole before the disk is full, and the program runs on" {
	fill() {
		weft record -o small/trace --heap=exact "$BUSY" steady 2>messages &
		wait_until grep -q 'nearly full' messages
		wait_until sh -c 'weft report --all -i small/trace 2>&1 | grep -q "nearly full"'
		weft report --all -i small/trace >early 2>&1
		kill -0 $!
		df --output=avail small | tail -n 1 >left
		touch stop
		wait $!
		cp -r small/trace weft.trace
	}

	on_small_disk fill

	assert [ "$(<left)" -ge 256 -a "$(kibibytes weft.trace)" -ge 2048 ]
	assert_regex "$(tail -n 1 messages)" 'is incomplete: the disk was nearly full.*--max-size'
	assert_missing recording-failed 'the disk was nearly full'
	run -1 grep 'still being written' early
	assert_report '[.notes[] | select(.loss).code] == ["recording-failed"]
		and .heap.stacks[0].stack[0].function == "allocate"'
}

@test "a disk that another program fills for a moment is told of at once, and in the last line" {
	fill() {
		weft record -o small/trace "$CONTEND" until=stop 2>messages &
		wait_until sh -c 'weft report --all -i small/trace 2>&1 | grep -q the_lock'
		cat /dev/zero >small/filler 2>/dev/null || true
		wait_until grep -q 'nearly full' messages
		rm small/filler
		touch stop
		wait $!
		cp -r small/trace weft.trace
	}

	on_small_disk fill

	assert_regex "$(tail -n 1 messages)" 'is incomplete: the disk was nearly full.*make room'
	assert_missing recording-failed 'the disk was nearly full'
	has_waits_on_disk
}

@test "on a full disk a snapshot fails, and a recording does not begin" {
	fill() {
		weft record -o small/trace --flight-recorder "$BUSY" idle 2>messages &
		wait_until test -e ready
		cat /dev/zero >small/filler 2>/dev/null || true
		weft snapshot -i small/trace 2>failed || echo $? >status
		weft record -o small/next touch ran 2>refused || true
		truncate -s -40K small/filler
		weft record -o small/next touch ran 2>>refused || true
		rm small/filler
		weft snapshot -i small/trace
		touch stop
		wait $!
	}

	on_small_disk fill

	assert_equal "$(<status)" 1
	assert_regex "$(<failed)" 'no snapshot was written: the disk is nearly full'
	assert_regex "$(tail -n 1 messages)" 'no snapshot was written: the disk is nearly full'
	assert_regex "$(<refused)" 'No space left on device.*the disk is full'
	assert [ ! -e ran ]
}
