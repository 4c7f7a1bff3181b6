# shellcheck shell=bash
# Helpers for the tests of function calls.

# The paths and counts of the case "jumps" in programs/calls.c.
# shellcheck disable=SC2034
JUMPS=('main 1' 'main;jumps 1' 'main;jumps;skipped 200' 'main;jumps;skipped;jump 200'
	'main;jumps;stack_user 100' 'main;jumps;stack_user;leaf 100')

# instrument NAME: builds $PROGRAMS/NAME-gcc and NAME-clang.
instrument() {
	build "$1" -finstrument-functions && mv "$PROGRAMS/$1" "$PROGRAMS/$1-gcc"
	CC=clang CXX=clang++ build "$1" -finstrument-functions && mv "$PROGRAMS/$1" "$PROGRAMS/$1-clang"
}

# calls [OPTION...] FILTER: applies the filter to the calls in the JSON report of ./weft.trace.
calls() {
	weft report calls --json "${@:1:$#-1}" >report.json && jq -r "$JQ_TERMS .calls | ${*: -1}" report.json
}

# Prints "outer;inner COUNT" for each path that was called.
# shellcheck disable=SC2120
counts() {
	weft export --format=folded --metric=call-count "$@"
}

# assert_counts LINE...: these are all the paths, in any order.
assert_counts() {
	assert_equal "$(counts | sort)" "$(printf '%s\n' "$@" | sort)"
}

# in_every_mode PROGRAM CASE CHECK...: runs the check after a recording in each mode, with the
# two compilers' builds taking turns.
in_every_mode() {
	local run

	for run in profile:gcc profile:clang tick:gcc trace:clang; do
		echo "as $run"
		weft record --calls="${run%:*}" -- "$PROGRAMS/$1-${run#*:}" "$2" >printed
		"${@:3}"
	done
}

# The list, the tree and the metric have the same total, and no function has more.
# shellcheck disable=SC2016
assert_times_add_up() {
	assert_equal "$(calls '.inclusive_ns as $total | [
		([.functions[].self_ns] | add), ([.tree[].self_ns] | add),
		([.tree[] | select(.depth == 1).inclusive_ns] | add),
		([.functions[] | .inclusive_ns, .callers[].inclusive_ns, $total] | max)] | all(. == $total)')" true
	assert_equal "$(weft export --format=folded --metric=call-time | jq -Rn '[inputs | split(" ")[-1] | tonumber] | add // 0')" \
		"$(jq .calls.inclusive_ns report.json)"
}
