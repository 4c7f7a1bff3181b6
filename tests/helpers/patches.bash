# shellcheck shell=bash
# Helpers for the tests of --trace.

need_patches() {
	[[ $(uname -m) == x86_64 ]] || skip 'only x86-64 has patches'
}

# Prints "FUNCTION COUNT" for each function that was called.
function_counts() {
	calls '.functions[] | "\(.function) \(.calls)"' | sort
}

# Prints "FUNCTION: REASON" for each function that was skipped.
skipped() {
	report '.patches.skipped[] | "\(.function): \(.code)"'
}
