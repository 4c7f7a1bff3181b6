#!/usr/bin/env bats
# A script's functions appear above the native allocations and waits that they cause.
# shellcheck disable=SC2016 # The dollars in single quotes are for jq.

load ../helpers/service

SCRIPTS=$TESTS/programs/scripts
PYTHON=$TESTS/../python/bin/python3
JAVA=(java -XX:-UsePerfData -XX:+UseSerialGC -Xcomp '-XX:CompileCommand=compileonly,Shop::*'
	-XX:-Inline -cp "$PROGRAMS")

setup_file() { start_daemon; }

need_python() {
	[[ -x $PYTHON ]] || skip 'Python 3.12 is not installed; scripts/test needs micromamba for that'
}

remove_map() {
	rm "/tmp/perf-$(report '.processes[0].pid').map"
}

# assert_shop ALLOCATOR WAITER CALLER [OPTION...]: they are the first two frames that are shown.
assert_shop() {
	weft report --json "${@:4}" >report.json
	run -0 jq -c '
		def shown: [.stack[] | select(.plumbing | not).function][:2];
		([.heap.stacks[] | select(.bytes > 0 and .bytes % 5000024 == 0) | shown] | unique),
		([(.locks + .waits)[].waiters[] | shown] | unique),
		any(.notes[]; .code == "no-script-names")' report.json
	assert_line --index 0 "[[\"$1\",\"$3\"]]"
	assert_line --index 1 --partial "[\"$2\",\"$3\"]"
	assert_line --index 2 false
}

@test "Python's functions are named with -X perf, also once the map is gone" {
	need_python
	weft record -- "$PYTHON" -X perf "$SCRIPTS/shop.py"
	remove_map

	assert_shop fill_cart await_stock check_out
	assert_report '[.heap.stacks[] | select(.bytes == 5000024)] | all(.stack_truncated | not)'
	run -0 weft report heap
	assert_line --partial 'fill_cart shop.py < ... < check_out shop.py'
	run -1 weft check --under=fill_cart --no-alloc
}

@test "Node's functions are named with --perf-basic-prof" {
	weft record -- node --perf-basic-prof --interpreted-frames-native-stack "$SCRIPTS/shop.js"
	remove_map

	assert_shop fillCart awaitStock checkOut
	run -0 weft report heap
	assert_line --partial 'fillCart shop.js:2 < checkOut shop.js:10'
}

@test "Java's methods are named by the map that the JVM writes as it exits" {
	javac -J-XX:TieredStopAtLevel=1 -d "$PROGRAMS" "$SCRIPTS/Shop.java"
	weft record -- "${JAVA[@]}" -XX:+PreserveFramePointer -XX:+UnlockDiagnosticVMOptions \
		-XX:+DumpPerfMapAtExit Shop
	remove_map
	assert_shop Shop.fillCart Shop.awaitStock Shop.checkOut

	by_record "${JAVA[@]}" Shop
	assert_note no-script-names 'java with -XX:\+PreserveFramePointer'
}

@test "without the flags, the report says which to add" {
	need_python
	by_record "$PYTHON" "$SCRIPTS/shop.py"
	assert_note no-script-names 'Python 3.12 or later with -X perf'

	by_record node "$SCRIPTS/shop.js"
	assert_note no-script-names 'node with --perf-basic-prof'
}

@test "a later snapshot and a later chunk have the names too" {
	need_python
	record_in_background "$PYTHON" --flight-recorder --heap=exact -- -X perf "$SCRIPTS/shop.py" stop
	await_round
	weft snapshot
	await_round
	second=$(weft snapshot)
	stop_service
	remove_map
	assert_shop fill_cart await_stock check_out -i "$second"

	rm -r stop weft.trace
	record_in_background "$PYTHON" --rotate-time=300ms --heap=exact -- -X perf "$SCRIPTS/shop.py" stop
	await_round
	has_chunks() { (($(find weft.trace/archives -mindepth 1 -maxdepth 1 | wc -l) >= $1)); }
	wait_until has_chunks 1
	await_round
	mapfile -t early < <(find weft.trace/archives -mindepth 1 -maxdepth 1)
	wait_until has_chunks $((${#early[@]} + 1))
	await_round
	await_round
	stop_service
	remove_map
	rm -r "${early[0]}"
	assert_shop fill_cart await_stock check_out
}
