#!/usr/bin/env bats
# A later report on a trace comes from the cache, and is what reading the trace again would give.

load ../helpers/steps

setup_file() {
	start_daemon
	build hold-lock
	cd "$BATS_FILE_TMPDIR" || return
	compile app make_blocks
	objcopy --only-keep-debug --compress-debug-sections app whole.debug
	strip app
	# shellcheck disable=SC2016
	WEFT_CACHE='' weft record --heap=exact -- sh -c './app allocate churn && "$0"' "$PROGRAMS/hold-lock"
}

setup() {
	enter_test
	export WEFT_CACHE=$PWD/cache
	cp -r "$BATS_FILE_TMPDIR/weft.trace" .
	mkdir symbols
}

entries() { ls -i cache/reading; }

# comes_from_cache OPTION...: a report that reads the trace replaces an entry, or adds one.
comes_from_cache() {
	local before

	before=$(entries)
	weft report "$@" >cached && [[ $(entries) == "$before" ]]
}

# A trace that has only just changed is not cached. An entry that has the start of the report shows
# that it has been.
has_cached() {
	weft report "$@" >first && grep -qsaF "$(head -n 1 first | cut -c 1-20)" cache/reading/*
}

cache_report() {
	wait_until has_cached "$@"
	assert comes_from_cache "$@"
	cmp first cached
}

assert_as_without_cache() {
	weft report "$@" >with-cache
	WEFT_CACHE='' weft report "$@" >without-cache
	diff without-cache with-cache
}

@test "the first report also answers the usual next ones, even for a read-only trace" {
	chmod -R a-w weft.trace
	cache_report
	for words in locks 'locks --lock=the_lock' 'locks --lock=1' heap threads path; do
		read -ra options <<<"$words"
		assert comes_from_cache "${options[@]}"
		WEFT_CACHE='' weft report "${options[@]}" | diff - cached
	done
	chmod -R u+w weft.trace

	on_one_cpu
	WEFT_CACHE='' weft report path | diff - cached
}

@test "other options get answers of their own" {
	cache_report heap
	assert_as_without_cache heap --top=1
	refute cmp -s with-cache first
	assert comes_from_cache heap --top=1
	assert_as_without_cache heap --executable=hold-lock
	refute cmp -s with-cache first

	for _ in 1 2; do
		run -0 weft report heap --thread=nobody
		assert_output --partial 'nothing that was recorded matches --thread=nobody'
	done
}

@test "a report that cannot be written says why, with or without an entry" {
	cache_report heap
	to_full_disk() { weft report heap "$@" >/dev/full; }

	for option in --no-pager --json; do
		run -1 to_full_disk "$option"
		assert_output --partial 'cannot write the output: No space left on device'
	done
}

@test "a debug file that appears, changes or goes is noticed" {
	cache_report heap --symbols=symbols
	refute grep -q make_blocks cached

	cp "$BATS_FILE_TMPDIR/whole.debug" symbols/any-name
	touch -d yesterday symbols/any-name
	run -0 weft report heap --symbols=symbols
	assert_output --partial "make_blocks $(location_of steps.c allocates)"
	assert comes_from_cache heap --symbols=symbols

	strip --strip-debug symbols/any-name
	run -0 weft report heap --symbols=symbols
	assert_output --partial make_blocks+0x

	rm symbols/any-name
	weft report heap --symbols=symbols | diff first -
}

@test "a trace that changes is read again, even if its sizes and mtimes do not" {
	cache_report
	largest=$(find weft.trace -type f -printf '%s %p\n' | sort -n | tail -n 1 | cut -d ' ' -f 2-)
	cp -p "$largest" original
	dd if=/dev/zero of="$largest" bs=4 count=1 conv=notrunc status=none
	touch -r original "$largest"

	run weft report
	refute_output "$(<first)"
}

@test "a damaged entry is not believed" {
	cp -p "$BATS_FILE_TMPDIR/whole.debug" symbols
	cache_report heap --symbols=symbols
	# The name is in the reports, and in the plain copy of the debug information.
	assert_equal "$(grep -la make_blocks cache/reading/* | wc -l)" 2
	sed -i s/make_blocks/MAKE_BLOCKS/g cache/reading/*
	weft report heap --symbols=symbols | diff first -

	truncate -s 3 cache/reading/*
	weft report heap --symbols=symbols | diff first -
}

@test "another build of weft does not use the entries" {
	cache_report
	cp "$(command -v weft)" other-weft
	before=$(entries)
	has_added() { ./other-weft report >/dev/null && [[ $(entries) != "$before" ]]; }

	wait_until has_added
}

@test "the cache keeps its latest 128 entries, up to 512 MiB" {
	mkdir -p cache/reading
	truncate -s 600M cache/reading/ffffffffffffffff
	cache_report
	refute test -e cache/reading/ffffffffffffffff

	# shellcheck disable=SC2046
	touch $(printf 'cache/reading/%016x ' {1..200})
	weft report --top=1 >/dev/null
	assert_equal "$(entries | wc -l)" 128
}
