# shellcheck shell=bash
# For the tests of calls that go round the wrappers.

SOURCES=$TESTS/programs/blind
# shellcheck disable=SC2034
BOTH_WAYS='recorded preloaded'

# compile OUTPUT SOURCE [SOURCE | FLAG]...: a library if OUTPUT ends in .so. C++ if the first source is.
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

recorded() {
	rm -rf weft.trace
	weft record -- "$@"
}

# With the helpers in $HELPERS, or one for each subject.
preloaded() {
	local status=0

	rm -rf weft.trace
	start_session 'weft:*'
	(with_dropin "${HELPERS:-pthread-wrapper libc-wrapper cyg-profile}" "$@") || status=$?
	end_session
	return "$status"
}

# Commands that put LIBRARY before weft's or after them, as a start script would, and run the rest.
# shellcheck disable=SC2016,SC2034
FIRST=(sh -c 'LD_PRELOAD="$0 $LD_PRELOAD" exec "$@"')
# shellcheck disable=SC2016,SC2034
LAST=(sh -c 'LD_PRELOAD="$LD_PRELOAD $0" exec "$@"')

# assert_blind 'CODE:SUBJECT,... ...' [TEXT]: all the blind spots, sorted, and what each must say.
assert_blind() {
	local spots='[.notes[] | select(.not_covered | length > 0)]'

	assert_equal "$(report "$spots"' | map("\(.code):\(.not_covered | join(","))") | sort | join(" ")')" "$1"
	jq -e --arg text "${2:-}" "$spots"' | all(.message | test($text))' report.json >/dev/null ||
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
