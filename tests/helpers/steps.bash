# shellcheck shell=bash
# Helpers for the tests that run programs/steps.c.

load ../helpers/record

# compile FILE FUNCTION [FLAG...]: builds the program, with that name for the function that
# allocates.
compile() {
	${CC:-gcc} -O2 -g -pthread "-DALLOCATOR=$2" "${SOURCE_FILE:-$TESTS/programs/steps.c}" -o "$1" "${@:3}"
}

# allocator_of_blocks [OPTION...]: prints the function that allocated the 100 blocks, and its line.
allocator_of_blocks() {
	weft report --json "$@" >report.json &&
		jq -r '[.heap.stacks[] | select(.bytes >= 100 * 8388608).stack[0]
			| "\(.function):\(.line)"] | join(" ")' report.json
}

# assert_allocator FUNCTION [OPTION...]
assert_allocator() {
	assert_equal "$(allocator_of_blocks "${@:2}")" "$1:$(line_of steps.c allocates)"
}

# is_cached FILE [FOLDER]
is_cached() {
	cmp -s "$1" "$WEFT_CACHE/${2:-binaries}/$(build_id "$1")"
}

# attach_to PID [FLAG...]: starts weft record -p, waits until it records, and sets $RECORDER.
attach_to() {
	as_recorder weft record -p "$@" 2>messages
	wait_until grep -q 'weft: recording' messages
}

# detach_from PID
detach_from() {
	await_drain "$1"
	kill "$RECORDER"
	assert_recorder_exits 0
}
