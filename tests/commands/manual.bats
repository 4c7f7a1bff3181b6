#!/usr/bin/env bats
# Keeps the help, the installed man pages and the docs in step with the product.

load ../helpers/base

# Each page is also in $PAGES as text, with each paragraph on one line. The indent is set, because
# groff 1.24 has changed its default.
setup_file() {
	start_daemon
	MANUAL=$(dirname "$(command -v weft)")/../share/man
	PAGES=$BATS_FILE_TMPDIR/pages
	LIBRARIES=$(library_folder)
	export MANUAL PAGES LIBRARIES
	mkdir "$PAGES"
	for file in "$MANUAL"/man?/*; do
		groff -man -Tascii -P-cbou -rLL=2000n -rBP=7n "$file" >"$PAGES/$(basename "${file%.?}")"
	done
}

commands() {
	weft --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p'
}

# terms NAME SECTION: the lines that head an indented description.
terms() {
	awk -v section="$2" '
		/^[A-Z]/ { inside = $0 == section }
		inside && /^           [^ ]/ && last ~ /^       [^ ]/ { print substr(last, 8) }
		{ last = $0 }' "$PAGES/$1"
}

# Each flag, with "=" if it takes a value and "[=" if it may.
flags() {
	grep -oE '(^| )--?[a-z][a-z-]*(\[?=)?' | tr -d ' ' | grep -vxE -- '-h|--help' | sort || true
}

# Both print "EVENT FIELD TYPE" for each field, and "EVENT" for each event.
documented_fields() {
	awk -f "$TESTS/manual/page-fields.awk" "$PAGES/weft-events" | sort
}

registered_fields() {
	babeltrace2 --output-format=ctf-metadata "$1" | awk -f "$TESTS/manual/metadata-fields.awk" | sort -u
}

@test "each command has a page and a place in weft(1), and no page is left over" {
	local expected

	expected=$(commands | sed 's/.*/weft-&(1)/' | sort)

	assert_regex "$expected" weft-record
	assert_equal "$(terms weft COMMANDS | sort)" "$expected"
	assert_equal "$(basename -s .1 "$MANUAL"/man1/weft-* | sed 's/$/(1)/' | sort)" "$expected"
}

@test "a command's help and its page have the same options" {
	for command in $(commands); do
		weft "$command" --help | sed -n '/^Options:/,/^$/p' | grep -oE '^  (-., )?--[^ ]+' | flags >help
		terms "weft-$command" OPTIONS | flags >manual

		diff help manual || fail "weft-$command(1) is out of step"
		[[ -s help || $command == env ]]
	done
}

@test "each help fits a terminal, has an example, and is what 'weft help' prints" {
	for command in '' $(commands); do
		weft ${command:+"$command"} --help >usage

		weft help ${command:+"$command"} | diff - usage
		sed -n '/^Examples:/,$p' usage | grep -q "^  .*weft $command"
		run -1 grep '.\{81\}' usage
	done
}

@test "weft(1) has every metric" {
	assert_equal "$(terms weft METRICS | tr -s ', ' '\n' | sort)" \
		"$(weft --complete diff --metric '' | tail -n +2 | sort)"
}

@test "every variable of weft's own is in a page" {
	local names

	names=$(strings "$(command -v weft)" "$LIBRARIES"/*.so | grep -oE '^WEFT_[A-Z_]+=?$' | tr -d = | sort -u)

	assert_equal "$({ terms weft ENVIRONMENT && terms weft-record ENVIRONMENT; } | grep ^WEFT_ | sort -u)" "$names"
}

@test "weft-wrappers(7) has every library" {
	assert_equal "$(terms weft-wrappers LIBRARIES | sort)" \
		"$(basename -a "$LIBRARIES"/liblttng-*.so | sort)"
}

@test "weft-events(7) has the events, fields, types and enumerations that are registered" {
	use_ctf_1
	start_session '*'
	(with_dropin 'pthread-wrapper libc-wrapper cyg-profile cyg-profile-fast' true)
	end_session

	registered_fields weft.trace/ust/uid/*/64-bit >registered
	documented_fields >documented

	grep -qx 'weft:lock_order taken_kind enum' registered
	grep -v ' = ' registered | diff - documented
	sed -n 's/^ *\([0-9]*\) = /\1 /p' registered >values
	[[ -s values ]]
	while read -r value; do
		grep -qF " $value" "$PAGES/weft-events" || fail "no '$value'"
	done <values
}

@test "the pages have examples, and give groff no cause to warn" {
	for file in "$MANUAL"/man?/*; do
		assert_equal "$file: $(groff -man -Tutf8 -ww -z "$file" 2>&1)" "$file: "
	done
	lexgrog "$MANUAL"/man?/*
	assert_equal "$(grep -Lx EXAMPLES "$PAGES"/*)" ''
	run -1 grep '@[a-z]*@' "$PAGES"/*
}

@test "the pages refer only to pages and docs that exist" {
	while IFS='()' read -r name section; do
		assert [ -f "$MANUAL/man$section/$name.$section" ]
	done < <(grep -ohE '\bweft[a-z-]*\([0-9]\)' "$PAGES"/* | sort -u)
	while read -r name; do
		assert [ -f "$TESTS/../docs/$name" ]
	done < <(grep -ohE '[a-z-]+\.md' "$PAGES"/* | sort -u)
}

@test "the links in the docs lead somewhere" {
	cd "$TESTS/.."

	run -0 python3 tests/manual/links.py "$MANUAL" CHANGELOG.md README.md docs/*.md

	assert_output --regexp '^[0-9]{3,} good$'
}

@test "the README lists every page of the docs" {
	for file in "$TESTS"/../docs/*.md; do
		grep -qF "(docs/${file##*/})" "$TESTS/../README.md" || fail "no ${file##*/}"
	done
}
