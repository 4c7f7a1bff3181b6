#!/usr/bin/env bats
# Follows docs/tutorial.md: runs the commands of its console blocks, and looks for what it shows.

load ../helpers/base

# Leaves what is the same in every run: the words, the places in the source, an exit status and a
# figure of zero. The parts of the time are left out, because their order varies.
without_figures() {
	sed -E 's/, [0-9]+% unexplained$//
		s/ \([0-9.]+ KiB\)//
		s/(^ ?(critical path of|all) [^:]*:).*/\1/
		/^ +(running|runnable|locks|awaiting others|sleep|idle|unexplained) [0-9]/d
		s/(\.c:|status )([0-9])/\1_\2/g
		s/(^| )[-+<]?[0-9.]+%//g
		s/(^| )[-+]?([1-9][0-9.,]*|0\.[0-9]+)( (ns|us|ms|s|KiB|MiB)\b)?/\1N/g' | tr -s ' \n' ' '
}

@test "the tutorial's commands print what it shows" {
	local line command shown printed rest compared=0

	ln -s "$TESTS/../examples" .
	while IFS= read -r -u 4 line; do
		if [[ $line == '$ '* ]]; then
			command=${line#'$ '}
			eval "{ $command; } || false" >"$BATS_TEST_TMPDIR/printed" 2>&1 ||
				fail "$command failed: $(<"$BATS_TEST_TMPDIR/printed")"
			printed=$(<"$BATS_TEST_TMPDIR/printed")
			rest=$(without_figures <<<" $printed")
		elif [[ $line && $line != '...' ]]; then
			shown=$(without_figures <<<" $line")
			[[ $rest == *"$shown"* ]] || fail "$command did not print:"$'\n'"$line"$'\nbut:\n'"$printed"
			rest=" ${rest#*"$shown"}"
			compared=$((compared + 1))
		fi
	done 4< <(awk '/^```/ { inside = /console/; next } inside' "$TESTS/../docs/tutorial.md")

	((compared > 20))
}
