#!/usr/bin/env bats
# The tree of calls stays right, whatever the program does to its stack.
# shellcheck disable=SC2016 # The dollars in single quotes are for jq.

load ../helpers/base
load ../helpers/calls

setup_file() {
	start_daemon
	instrument calls
	instrument calls-thrown
}

@test "a caller's time is measured, and not shared out by the number of its calls" {
	for mode in profile tick trace; do
		weft record --calls=$mode -- "$PROGRAMS/calls-gcc" uneven >used

		assert_counts 'main 1' 'main;uneven 1' 'main;uneven;slow 1' 'main;uneven;slow;f 1' \
			'main;uneven;fast 1' 'main;uneven;fast;f 1000'
		assert_equal "$(calls .mode)" $mode
		# Sharing f's time by calls would give slow a thousandth of the CPU time that it used.
		assert_report --argjson used "$(<used)" '.duration_ns as $run | .calls.functions | INDEX(.function)
			| .slow.inclusive_ns as $slow | .f.callers[0] | .function == "slow"
			and .inclusive_ns > 0.95 * $slow and .inclusive_ns > 0.5 * $used and .inclusive_ns < 1.1 * $run'
		assert_times_add_up
	done
}

check_inlined() {
	local first second inner leaf

	first=$(line_of calls.c FIRST) second=$(line_of calls.c SECOND)
	inner=$(line_of calls.c INNER) leaf=$(line_of calls.c LEAF)
	assert_equal "$(calls '.tree[] | "\(.depth) \(.function) \(.called_at | "\(.function):\(.line)") \(.inlined) \(.calls)"' | sort)" \
		"1 main null:null false 1
2 outer main:$first true 1
2 outer main:$second true 1
3 inner outer:$inner true 1
3 inner outer:$inner true 1
4 leaf inner:$leaf false 1
4 leaf inner:$leaf false 1"
}

@test "inlined functions are called from the lines that the source has" {
	in_every_mode calls inlined check_inlined
}

check_recursion() {
	assert_equal "$(calls '.functions | map("\(.function) \(.calls) \(.recursive)") | sort | join(", ")')" \
		'descend 100000 true, f 1 false, fibonacci 21891 true, leaf 1 false, main 1 false, ping 51 true, pong 50 true, recursion 1 false'
	assert_times_add_up
	# All of f ran inside pong, however the rounds of recursion were folded.
	assert_equal "$(calls '.functions | INDEX(.function) | .pong.inclusive_ns >= .f.inclusive_ns')" true
	assert_equal "$(calls '.tree | length < 20')" true
	assert_report .complete
}

@test "recursion is counted once, and a depth of 100,000 makes a small tree" {
	in_every_mode calls recursion check_recursion
}

@test "frames that longjmp skips are closed, even by a call with a larger frame" {
	in_every_mode calls jumps assert_counts "${JUMPS[@]}"
}

check_thrown() {
	assert_counts 'main 1' 'main;skipped 20' 'main;skipped;raise_it 20' 'main;stack_user 40' \
		'main;skipped_inline 20' 'main;skipped_inline;raise_it 20' 'main;nest 20' \
		'main;nest;nest 100' 'main;nest;nest;raise_it 20'
	assert_equal "$(calls --function=stack_user '.functions | map("\(.signature) \(.calls)") | sort | join(", ")')" \
		'stack_user(double) 20, stack_user(int) 20'
}

@test "frames that an exception skips are closed, and overloads stay apart" {
	in_every_mode calls-thrown '' check_thrown
}

@test "a signal handler is under the function that it interrupted, on any stack" {
	in_every_mode calls signals assert_counts 'main 1' 'main;signals 1' 'main;signals;handler 20' \
		'main;signals;handler;leaf 20' 'main;signals;handler;jump 10' 'main;signals;stack_user 10' \
		'main;signals;stack_user;leaf 10'
}

check_storm() {
	assert_equal "$(calls '.functions | INDEX(.function) | "\(.handler.calls) \(.busy.calls)"')" "$(cat printed)"
	assert_equal "$(calls '.functions | INDEX(.function) | [.leaf, .busy | .callers[].function] | join(" ")')" \
		'handler storm'
}

@test "a handler that interrupts a hook is counted too" {
	in_every_mode calls storm check_storm
}

@test "each coroutine has a tree of its own" {
	in_every_mode calls coroutines assert_counts 'main 1' 'main;coroutines 1' \
		'main;coroutines;resume 102' 'main;coroutines;busy 102' \
		'produce 1' 'produce;yield 50' 'produce;leaf 50' \
		'consume 1' 'consume;yield 50' 'consume;stack_user 50' 'consume;stack_user;leaf 50'
}

check_threads() {
	assert_counts 'main 1' 'main;threads 1' 'main;threads;afterwards 1' 'work 40' 'work;leaf 820' \
		'work;quit 40'
	assert_equal "$(counts --thread=third | xargs)" 'work 1 work;leaf 3 work;quit 1'
	# The workers ran one after another, and had all ended before the last call began.
	# A tick measures CPU time, of which that call used 200 ms and the workers next to none.
	assert_equal "$(calls '.sampled as $is_cpu_time | .functions | INDEX(.function)
		| .afterwards.inclusive_ns > 100e6 and .work.inclusive_ns <= if $is_cpu_time then .afterwards.inclusive_ns
			else .threads.self_ns + .threads.self_overhead_ns + .threads.inclusive_ns / 2 end')" true
}

@test "a thread's calls end when it exits" {
	in_every_mode calls threads check_threads
}

@test "a forked child goes on with its parent's stack, and counts only its own calls" {
	in_every_mode calls forks assert_counts 'main 1' 'main;forks 1' 'main;forks;leaf 1' \
		'main;forks;split 1' 'main;forks;stack_user 1' 'main;forks;stack_user;leaf 1'
}

@test "a plugin at the address of an unloaded one has its own names" {
	for name in plugin_a plugin_b; do
		gcc -O2 -g -shared -fPIC -finstrument-functions -DPLUGIN=$name "$TESTS/programs/calls.c" -o $name.so
	done
	for mode in profile trace; do
		weft record --calls=$mode -- "$PROGRAMS/calls-gcc" plugins ./plugin_{a,b,a}.so

		assert_counts 'main 1' 'main;plugins 1' 'main;plugins;plugin_a 2' 'main;plugins;plugin_a;leaf 2' \
			'main;plugins;plugin_b 1' 'main;plugins;plugin_b;leaf 1'
	done
}

@test "calls that never return have their time, after SIGKILL too" {
	for mode in profile trace; do
		run -137 weft record --calls=$mode -- "$PROGRAMS/calls-gcc" killed

		assert_counts 'main 1' 'main;killed 1' 'main;killed;fast 1' 'main;killed;fast;f 1000' 'main;killed;die 1'
		assert_equal "$(calls --function=die '.functions[0].self_ns >= 49e6')" true
	done
}
