#!/usr/bin/env bats
# --trace patches a process whose threads are running the very instructions that change.

load ../helpers/base
load ../helpers/calls
load ../helpers/patches
load ../helpers/record

setup_file() {
	need_patches
	start_daemon
	build patch-shapes
}

# Prints a checksum of the executable's code, as it is in the memory of $PID.
code_checksum() {
	local range start end

	awk '$2 ~ /x/ && $6 ~ /patch-shapes$/ { print $1 }' "/proc/$PID/maps" | while read -r range; do
		start=$((16#${range%-*} / 4096)) end=$((16#${range#*-} / 4096))
		dd if="/proc/$PID/mem" bs=4096 skip=$start count=$((end - start)) status=none
	done | cksum
}

has_code() {
	[[ $(code_checksum) == "$1" ]]
}

has_other_code() {
	! has_code "$1"
}

# Prints the ranges of the trampolines and the hops.
anonymous_code() {
	awk '$2 ~ /x/ && $6 == "" { print $1, $2 }' "/proc/$PID/maps"
}

start_spinning() {
	in_background "$PROGRAMS/patch-shapes" spin
	SPINNER=$PID
	wait_until test -e ready
	ORIGINAL=$(code_checksum)
}

# Attaches, and returns once the code has changed.
attach_and_patch() {
	as_recorder weft record -p "$SPINNER" --trace='moved_*' 2>messages
	PID=$SPINNER
	wait_until grep -q 'Ctrl-C ends it' messages
	has_other_code "$ORIGINAL"
}

await_round() {
	for _ in 1 2; do
		rm -f served
		wait_until test -e served
	done
}

@test "each detach puts the code back, and each attach uses the same trampolines" {
	start_spinning

	for round in 1 2 3; do
		attach_and_patch
		await_round
		kill "$RECORDER"
		assert_recorder_exits 0

		has_code "$ORIGINAL"
		((round > 1)) || first=$(anonymous_code)
		assert_equal "$(anonymous_code)" "$first"
		# Whether a hop's address is free depends on where the kernel has put the heap.
		assert_report '(.patches.patched | length) >= 12 and (.patches.skipped | map(.code) - ["running"]) == []
			and any(.patches.patched[]; .function == "moved_constant")
			and (.calls.functions | map(.function) | sort) == (.patches.patched | map(.function))'
	done
	refute_regex "$first" 'rwx'
	touch go
	assert_exits "$SPINNER" 0
}

@test "a process removes the patches by itself when weft is killed" {
	start_spinning
	attach_and_patch

	kill -KILL "$(collector_pid)" "$RECORDER"

	wait_until has_code "$ORIGINAL"
	touch go
	assert_exits "$SPINNER" 0
}
