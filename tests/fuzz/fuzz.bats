#!/usr/bin/env bats
# A short run of each fuzzer, from a fixed seed, so that it is the same every time.

bats_require_minimum_version 1.8.0
bats_load_library bats-support
bats_load_library bats-assert

# survives FUZZER RUNS. LeakSanitizer needs ptrace, which containers often forbid.
survives() {
	CORPUS=$BATS_TEST_TMPDIR/corpus ASAN_OPTIONS=detect_leaks=0 \
		run -0 "$SOURCE/tests/fuzz/run" "$BUILD" "$1" -seed=1 -reload=0 -use_memmem=0 -runs="$2"
	assert_line --regexp "^Done $2 runs"
}

@test "the commands survive mutated events" { survives events 600; }
@test "the drain survives a corrupted arena" { survives arena 5000; }
