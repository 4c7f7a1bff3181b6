# shellcheck shell=bash
# What the tests that run tests/programs/steps.c share.

load ../helpers/record

# compile FILE FUNCTION [FLAG...]: builds it with that name for the function that allocates.
compile() {
	${CC:-gcc} -O2 -g -pthread "-DMAKER=$2" "${SOURCE_FILE:-$TESTS/programs/steps.c}" -o "$1" "${@:3}"
}

build_id() {
	readelf -n "$1" | awk '/Build ID/ { print $3 }'
}

# maker [OPTION...]: the function that made the 100 blocks, and its line.
maker() {
	weft report --json "$@" >report.json &&
		jq -r '[.heap.stacks[] | select(.bytes >= 100 * 8388608).stack[0]
			| "\(.function):\(.line)"] | join(" ")' report.json
}

# assert_maker FUNCTION [OPTION...]
assert_maker() {
	assert_equal "$(maker "${@:2}")" "$1:$(line_of steps.c allocates)"
}

# is_cached FILE [FOLDER]
is_cached() {
	cmp -s "$1" "$WEFT_CACHE/${2:-binaries}/$(build_id "$1")"
}

# attach_to PID [FLAG...]: sets $RECORDER.
attach_to() {
	as_recorder weft record -p "$@" 2>said
	wait_until grep -q 'weft: recording' said
}

# detach_from PID
detach_from() {
	await_drain "$1"
	kill "$RECORDER"
	assert_recorder_exits 0
}
