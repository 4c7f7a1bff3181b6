# shellcheck shell=bash
# Helpers for the tests of blind spots, which are calls that bypass the wrappers.

SOURCES=$TESTS/programs/blind
# shellcheck disable=SC2034 # by_dropin reads it.
HELPERS='pthread-wrapper libc-wrapper cyg-profile'

# compile OUTPUT SOURCE [SOURCE | FLAG]...: builds a library if OUTPUT ends in .so, and otherwise a
# program. The first source decides between C and C++.
compile() {
	local compiler=${CC:-gcc} flags=(-DMAIN) word words=()

	[[ $2 != *.cpp ]] || compiler=${CXX:-g++}
	[[ $1 != *.so ]] || flags=(-shared -fPIC)
	for word in "${@:2}"; do
		[[ $word != *.c && $word != *.cpp ]] || word=$SOURCES/$word
		words+=("$word")
	done
	$compiler -O2 -g -pthread "${flags[@]}" "${words[@]}" -o "$1"
}

# "${FIRST[@]}" LIBRARY COMMAND... runs the command with the library preloaded before weft's, as a
# start script might. LAST puts it after them.
# shellcheck disable=SC2016,SC2034
FIRST=(sh -c 'LD_PRELOAD="$0 $LD_PRELOAD" exec "$@"')
# shellcheck disable=SC2016,SC2034
LAST=(sh -c 'LD_PRELOAD="$LD_PRELOAD $0" exec "$@"')

# assert_blind 'CODE:SUBJECT,... ...' [REGEX]: the report has exactly these blind spots, in sorted
# order, and the message of each matches.
assert_blind() {
	local spots='[.notes[] | select(.not_covered | length > 0)]'

	assert_equal "$(report "$spots"' | map("\(.code):\(.not_covered | join(","))") | sort | join(" ")')" "$1"
	jq -e --arg text "${2:-}" "$spots"' | map(select(.message | test($text) | not)) == []' \
		report.json >/dev/null ||
		fail "not all say '$2': $(jq "$spots" report.json)"
}

# Nothing is reported, and control_loop()'s allocations are all there.
assert_all_seen() {
	assert_blind ''
	run -1 weft check --under=control_loop --max alloc-count=999
	run -0 weft check --under=control_loop --max alloc-count=1000
}

assert_heap_cannot_pass() {
	run -2 weft check --under=control_loop --max alloc-count=999
}
