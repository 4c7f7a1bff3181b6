#!/usr/bin/env bats
# Recordings and reports, with the program, the collector and the command all under qemu.

load ../helpers/base
load ../helpers/locks
load ../helpers/calls
load emulated

setup_file() {
	start_daemon
	build primitives
	build lock-cases
	build results -DNO_ROBUST_MUTEXES # qemu never says that an owner has died.
	build waits
	build heap
	build operators -std=c++17
	build cpu-cases
	build calls -finstrument-functions
	build std-locks -O0
}

check_locks() {
	record_cases "$1" primitives deadlines writing spinning c11

	expect '.locks | map(summary) | sort' '[
		["c11_mutex", "mutex", 1, ["want_c11"], ["c11"], true],
		["clocked", "mutex", 1, ["want_clocked"], ["hold_mutex"], true],
		["rwlock", "rwlock", 1, ["want_read"], ["writing"], true],
		["spinlock", "spinlock", 1, ["want_spinlock"], ["spinning"], true],
		["timed", "mutex", 1, ["want_timed"], ["hold_mutex"], true]]'
}

@test "each kind of lock has its waiter and holder" { check_locks by_record; }
@test "each kind of lock has its waiter and holder in the drop-in" { check_locks by_emulated_dropin; }

@test "a semaphore, a condition and a barrier show who waited and who ended the wait" {
	record_cases by_record waits post signal_one arrive_last

	expect '.waits | map(select(.kind != "join") | summary) | sort' '[
		["changed", "condition", 1, ["wait_change"], ["signal_one"], true],
		["meeting", "barrier", 2, ["wait_others"], ["arrive_last"], true],
		["tokens", "semaphore", 1, ["wait_token"], ["post"], true]]'
}

@test "each call's result and errno are as they are untraced, with both backends" {
	emulate "$PROGRAMS/results" >untraced

	record_cases by_record results >traced
	diff untraced traced
	record_cases by_emulated_dropin results >traced
	diff untraced traced
}

@test "an unoptimized std::mutex is held by its caller" {
	record_cases by_record std-locks

	expect 'lock("shop::till") | summary' '["shop::till", "mutex", 1, ["shop::pay"], ["shop::count_cash"], true]'
	expect 'lock("shop::till") | [threads[].acquired_at[].function] | any(. == "shop::count_cash")' true
}

HOLDER='.locks[0] | threads[0].stack | map(.function) | .[:index("main") + 1]'

@test "a holder keeps its frame after a tail call, and its stack goes on through a signal" {
	record_cases by_record lock-cases in_handler

	expect "$HOLDER | [.[:3], .[-3:]]" '[["unlock_last", "tail_call", "on_signal"], ["in_handler", "run_cases", "main"]]'
}

@test "a holder keeps its frame when calls go through the GOT, or through a PLT with landing pads" {
	# This CPU ignores landing pads. Debian 12's start files have none, so the program would end at
	# once.
	export QEMU_CPU=cortex-a57

	for flags in -fno-plt '-no-pie -Wl,-z,force-bti,-z,pac-plt'; do
		# shellcheck disable=SC2086
		PROGRAMS=$PWD build lock-cases $flags 2>warnings
		PROGRAMS=$PWD record_cases by_record lock-cases tail_call

		expect "$HOLDER" '["unlock_last", "tail_call", "run_cases", "main"]'
	done
}

check_heap() {
	record_cases "$1" heap threads

	# shellcheck disable=SC2016
	expect '[("churn", "pile_up", "leak") as $name | [.heap.stacks[] | select(any(.stack[]; .function == $name))]
		| [(map(.allocations), map(.live_bytes)) | add]]' '[[40000, 0], [400, 0], [12, 3996]]'
	expect '.heap | [.exact, .unknown_frees]' '[true, 0]'
}

@test "the heap of four threads is exact" { check_heap by_record; }
@test "the heap of four threads is exact in the drop-in" { check_heap by_emulated_dropin; }

# assert_sizes FUNCTION SIZE...: the blocks that were allocated under it have these sizes.
assert_sizes() {
	expect "[.heap.stacks[] | select(any(.stack[]; .function == \"$1\"))
		| range(.allocations) as \$each | .largest] | sort | join(\" \")" "\"${*:2}\""
}

@test "each function of the malloc family counts once" {
	record_cases by_record heap family

	assert_sizes family {1001..1006} 1008 1009
}

@test "each form of new and delete counts once" {
	record_cases by_record operators

	assert_sizes every_form {1088..1792..64}
}

@test "calls are counted, and those that longjmp skips are closed" {
	weft record --calls=trace -- "$PROGRAMS/calls" jumps

	assert_counts "${JUMPS[@]}"
}

@test "calls are counted in the drop-in" {
	by_emulated_dropin "$PROGRAMS/calls" jumps

	assert_counts "${JUMPS[@]}"
}

@test "a handler that interrupts a hook is counted too" {
	weft record -- "$PROGRAMS/calls" storm 5000 >printed

	assert_equal "$(calls '.functions | INDEX(.function) | "\(.handler.calls) \(.busy.calls)"')" "$(<printed)"
}

@test "forked children and the programs that they execute are sampled" {
	weft record --cpu -- "$PROGRAMS/cpu-cases" children

	assert_report '["spin_forked", "spin_executed", "spin_second"] - [.cpu.functions[].function] == []'
}

@test "a CPU sample in the program's own handler has the stack that it interrupted" {
	weft record --cpu -- "$PROGRAMS/cpu-cases" handler

	assert_report 'any(.cpu.functions[].stacks[].stack | map(.function);
		["spin_handling", "on_signal", "handler", "main"] - . == [])'
}

@test "traces from x86-64 give the same figures here" {
	cp -r "$TESTS/traces/format-1" weft.trace
	for trace in "$TESTS"/traces/format-1-subjects/*; do
		weft report --json -i "$trace" | jq -S -f "$TESTS/traces/subjects.jq"
	done >figures

	assert_equal "$(report -S "$(<"$TESTS/traces/figures.jq")")" "$(<"$TESTS/traces/format-1.json")"
	diff figures "$TESTS/traces/format-1-subjects.json"
}
