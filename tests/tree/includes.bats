#!/usr/bin/env bats
# Dependencies between the folders run one way. A folder and its subfolder are two folders.

bats_require_minimum_version 1.8.0
bats_load_library bats-support
bats_load_library bats-assert

# The layers, from the bottom up. A folder may include only its own headers and those of the lines
# above it, so folders that share a line do not know each other. Every folder must be listed,
# except that a new subject of the analysis has the line with the star.
LAYERS='
	include/weft
	unwind
	resident

	runtime/core
	runtime/locks
	runtime/futex
	runtime/cpu
	runtime/blocking
	runtime/threads
	runtime/memory
	runtime/heap
	runtime/calls
	runtime/patch
	runtime/bypass
	runtime/start

	probes
	probes/drain

	wrappers/glibc
	wrappers/dropin
	wrappers
	wrappers/locks wrappers/heap wrappers/calls wrappers/blocking wrappers/memory

	analysis
	analysis/trace analysis/symbols/names analysis/symbols/elf
	analysis/symbols/dwarf
	analysis/symbols/files
	analysis/symbols
	analysis/profile
	analysis/writer
	analysis/call-graph
	analysis/waits
	analysis/activity analysis/sums
	analysis/timeline analysis/latency
	analysis/subjects/locks analysis/subjects/cpu
	analysis/subjects/heap analysis/subjects/calls
	analysis/subjects/threads
	analysis/subjects/path
	analysis/subjects/*
	analysis/subjects/hosts
	analysis/subjects analysis/bypass
	analysis/findings
	analysis/load
	analysis/export
	analysis/source
	analysis/compare
	analysis/html

	os
	privileges
	session
	planner
	sampler/unwinder
	sampler
	attach

	cli/archive
	cli/options
	cli/record
	cli/top
	cli collector
'

TRACED_PROCESS=(include unwind resident runtime probes wrappers)

setup() { cd "$SOURCE" || return; }

# includes_in FOLDER...: prints FILE:HEADER, with the header's brackets or quotes.
includes_in() {
	grep -rE --include='*.[ch]' '^\s*#\s*include\s*[<"]' "$@" |
		sed -E 's/:\s*#\s*include\s*([<"][^>"]*.).*/:\1/'
}

# Prints the top-level folders of the product. They are found, so that a new one is tested too.
product_folders() {
	local folder

	for folder in */; do
		case $folder in
		bench/ | build*/ | examples/ | generated/ | node_modules/ | tests/) ;;
		*) echo "${folder%/}" ;;
		esac
	done
}

# Prints "FOLDER INCLUDED-FOLDER FILE" for each include of one of the product's headers.
dependencies() {
	local folders

	mapfile -t folders < <(product_folders)
	includes_in "${folders[@]}" | sed -En '/:"(config\.h|generated\/.*)"$/d
		s|:"weft/|:"include/weft/|
		s|^((.*)/[^/]*):"(.*)/[^/]*"$|\2 \3 \1|p'
}

# assert_no_dependency FROM TO: both are patterns for top-level folders.
assert_no_dependency() {
	run -1 grep -E "^($1)(/\S*)? ($2)[/ ]" <(dependencies)
}

@test "headers are included by their paths from the top, so that these tests see them" {
	mapfile -t folders < <(product_folders)

	run -0 includes_in "${folders[@]}"

	run -1 grep -P ":(\"(?!config\.h\")[^/]*\"|\".*\./|<(weft|$(product_folders | paste -sd'|'))/)" <<<"$output"
}

@test "no folder includes a later layer, or another folder of its own layer" {
	dependencies >"$BATS_TEST_TMPDIR/dependencies"
	grep -q '^cli cli/options ' "$BATS_TEST_TMPDIR/dependencies"

	# shellcheck disable=SC2016 # The dollars are for awk.
	run -0 awk '
		NR == FNR { for (i = 1; i <= NF; i++) layer[$i] = FNR; next }
		{
			for (i = 1; i <= 2; i++)
				if (!($i in layer) && $i ~ /^analysis\/subjects\/[^\/]*$/)
					layer[$i] = layer["analysis/subjects/*"]
		}
		!($1 in layer) { print $1 " is not in the list of layers"; next }
		$1 != $2 && !($2 in layer && layer[$2] < layer[$1]) { print $3 " includes " $2 }
	' - "$BATS_TEST_TMPDIR/dependencies" <<<"$LAYERS"

	assert_output ''
}

@test "there is no cycle between folders, listed or not" {
	run -0 tsort <(dependencies | cut -d' ' -f1,2)

	assert_line cli
}

@test "the probes do not know the runtime" {
	assert_no_dependency probes 'unwind|runtime'
}

@test "the analysis knows no code of the traced process" {
	assert_no_dependency analysis 'unwind|runtime|probes|wrappers'
}

@test "of the traced process, the programs know only the probes, and the commands not even those" {
	assert_no_dependency 'session|collector' 'runtime|wrappers'
	assert_no_dependency 'os|privileges|cli' 'unwind|runtime|probes|wrappers'
}

@test "code in the traced process includes only the C library, Linux, liburcu and lttng-ust" {
	local theirs

	theirs=$(includes_in "${TRACED_PROCESS[@]}" | grep ':<')
	run -1 grep -vE ":<((sys|arpa|netinet|gnu|linux|asm|urcu|lttng)/.*|$(paste -sd'|' "$BATS_TEST_DIRNAME/c-headers"))\.h>" \
		<<<"$theirs"
}

@test "the runtime, which weft record loads, knows nothing of LTTng" {
	run -1 grep ':<lttng/' <(includes_in include unwind runtime)
}
