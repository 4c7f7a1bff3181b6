# shellcheck shell=bash
# Helpers for the tests of the screen that a bare `weft report` prints.

# Prints each command on the screen, with its continuation lines.
commands_on_screen() {
	awk '{ at = match($0, /(^|   )weft report( |$)/) }
		going || at { print going ? $0 : substr($0, at); going = /\\$/ }' screen.txt
}

# assert_screen [OPTION...]: it has at most 45 lines of 100 columns, and each of its commands runs
# as it is printed. It is left in $output and $lines.
assert_screen() {
	weft report "$@" >screen.txt
	(($(wc -l <screen.txt) <= 45 && $(wc -L <screen.txt) <= 100)) ||
		fail "too large:"$'\n'"$(<screen.txt)"
	commands_on_screen >commands.sh
	(($(grep -c 'weft report' commands.sh) >= $(grep -cE '^[0-9]+  ' screen.txt))) ||
		fail "a finding has no command:"$'\n'"$(<screen.txt)"
	bash -e commands.sh >commands.txt || fail "a command failed:"$'\n'"$(<screen.txt)"
	run cat screen.txt
}
