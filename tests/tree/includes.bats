#!/usr/bin/env bats
# Dependencies between the folders run one way.

bats_require_minimum_version 1.8.0
bats_load_library bats-support
bats_load_library bats-assert

setup() { cd "$SOURCE" || return; }

# includes_in FOLDER...: prints FILE:HEADER, with the header's brackets or quotes.
includes_in() {
	grep -rE --include='*.[ch]' '^\s*#\s*include\s*[<"]' "$@" |
		sed -E 's/:\s*#\s*include\s*([<"][^>"]*.).*/:\1/'
}

# assert_own_headers FOLDER ALLOWED: the start of their paths, as a pattern.
assert_own_headers() {
	local found

	found=$(includes_in "$1" | grep ':"')
	run -1 grep -vE ":\"($2)" <<<"$found"
	run -1 grep -E ':(".*\.\./|<(analysis|cli|probes|runtime|weft|wrappers)/)' <(includes_in "$1")
}

@test "include/ stands alone, and the runtime and the probes know only it" {
	assert_own_headers include weft/
	assert_own_headers runtime 'runtime/|weft/'
	assert_own_headers probes 'probes/|weft/'
}

@test "the wrappers know the runtime and the probes" {
	assert_own_headers wrappers 'wrappers/|runtime/|probes/|weft/'
}

@test "the analysis knows only include/" {
	assert_own_headers analysis 'analysis/|generated/|weft/|config\.h'
}

@test "the commands know the analysis, and only the collector knows the probes" {
	assert_own_headers cli 'cli/|analysis/|probes/|weft/|config\.h'
	# channel.c, which the collector shares, tells LTTng how long an event may block.
	run -1 grep -vE '^cli/(collector/|record/channel\.c:)' <(includes_in cli | grep ':"probes/')
}

@test "code in the traced process includes only the C library, Linux, liburcu and lttng-ust" {
	local theirs

	theirs=$(includes_in include runtime probes wrappers | grep ':<')
	run -1 grep -vE ":<((sys|gnu|linux|asm|urcu|lttng)/.*|$(paste -sd'|' "$BATS_TEST_DIRNAME/c-headers"))\.h>" \
		<<<"$theirs"
}

@test "the runtime, which weft record loads, knows nothing of LTTng" {
	run -1 grep ':<lttng/' <(includes_in include runtime)
}
