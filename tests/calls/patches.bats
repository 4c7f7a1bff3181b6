#!/usr/bin/env bats
# --trace records the calls of an ordinary optimized program, and the program does not notice.
# shellcheck disable=SC2016 # The dollars in single quotes are for jq and for the linker.

load ../helpers/base
load ../helpers/calls
load ../helpers/patches

setup_file() {
	need_patches
	start_daemon
	build patch-shapes
	build patch-plugin -shared -fPIC && mv "$PROGRAMS/patch-plugin" "$PROGRAMS/libpatch-plugin.so"
	build patch-flow -fexceptions -rdynamic -Wl,--enable-new-dtags,-rpath,'$ORIGIN'
}

# trace_flow CASE...
trace_flow() {
	weft record --trace='traced_*' -- "$PROGRAMS/patch-flow" "$@" >printed
}

@test "first instructions of every shape are moved, or else listed, and all registers survive" {
	run -0 weft record --trace='moved_*' --trace='kept_*' -- "$PROGRAMS/patch-shapes"

	assert_output --partial 'tracing 16 functions of patch-shapes; 9 cannot be patched'
	assert_report '.complete and (.patches.patched | length) == 16
		and (.calls.functions | map(.function) | sort) == (.patches.patched | map(.function))
		and (.calls.functions | all(.calls == 3))'
	assert_equal "$(skipped)" 'kept_bare: no unwind data
kept_caller: needs caller
kept_early_call: unmovable
kept_entered: jumped into
kept_jump_to_caller: needs caller
kept_loop: jumped into
kept_loop_at_start: jumped into
kept_short: too short
kept_table: jumped into'
	assert_note call-not-patched 'kept_bare and 8 more'
	run -0 weft report patches
	assert_line '   kept_short: it is shorter than a jump'
}

@test "arguments, results, longjmp, cancellation, forks and coroutines that change threads survive" {
	trace_flow arguments jumps cancel forks coroutines

	assert_counts 'traced_arguments 3' 'traced_wide 3' 'traced_extended 3' \
		'traced_catcher 100' 'traced_catcher;traced_skipped 100' 'traced_catcher;traced_leaf 100' \
		'traced_catcher;traced_skipped;traced_jump 100' \
		'traced_guarded 1' 'traced_guarded;traced_pause 1' 'traced_fork 1' 'traced_leaf 2' \
		'traced_coroutine 1' 'traced_coroutine;traced_yield 1' 'traced_yield 9'
}

@test "a tail call counts as part of its caller in every mode, and takes no stack" {
	for mode in trace profile tick; do
		weft record --calls=$mode --trace='traced_*' -- "$PROGRAMS/patch-flow" tails

		assert_counts 'traced_tail 1' 'traced_tail;traced_sleep 1' 'traced_even 300000' \
			'traced_even;traced_odd 300000' 'traced_leaf 1'
		assert_report --arg mode $mode '.calls | .mode == $mode and ($mode == "tick"
			or (.functions | INDEX(.function).traced_tail.inclusive_ns) >= 29e6)'
	done
}

@test "the program's backtrace is whole, and signals inside the stubs lose no call" {
	weft record --calls=profile --trace='traced_*' -- "$PROGRAMS/patch-flow" backtraces signals >printed

	assert_equal "$(head -n -1 printed)" "$("$PROGRAMS/patch-flow" backtraces)"
	assert_equal "$(head -2 printed | xargs)" 'traced_backtrace traced_outer'
	assert_equal "$(calls '.functions | INDEX(.function).traced_leaf.calls')" "$(tail -1 printed)"
}

@test "weft's own stacks go through traced functions, from inside and from outside" {
	weft record --cpu --calls=profile --trace='traced_*' -- "$PROGRAMS/patch-flow" stacks

	for expected in 'lock-blame traced_hold' 'alloc-bytes traced_hold' 'blocked-time traced_block' \
		'cpu traced_compute'; do
		run -0 weft export --format=folded --metric="${expected% *}"
		assert_line --regexp "main;(run_cases;)?stacks;traced_outer;${expected#* }[; ]"
		refute_output --partial patch_thunks
	done
	assert_report 'holder.acquired_at[0].function == "traced_hold"'
	# No sample was left in a trampoline, which has neither a name nor unwind data.
	refute_line --regexp '^(\[truncated\]|\[unknown\]|0x)'
}

@test "a library is patched each time that it is loaded, before its constructor runs" {
	trace_flow plugins

	assert_counts 'traced_in_plugin 40'
	assert_equal "$(skipped)" 'traced_open: needs caller'
}

@test "a program that throws has the output of an untraced run, and the counts of an instrumented one" {
	for compiler in g++ clang++; do
		CXX=$compiler build patch-thrown -finstrument-functions
		weft record -- "$PROGRAMS/patch-thrown" >expected
		expected=$(function_counts | grep '^calculator::')
		CXX=$compiler build patch-thrown -no-pie -fno-pie -fcf-protection
		weft record --trace='*' --no-trace=main -- "$PROGRAMS/patch-thrown" >printed

		cmp printed expected
		assert_equal "$(function_counts | grep '^calculator::')" "$expected"
		assert_regex "$expected" 'Parser::fail 80'
		# The calls that the last exception left did not go on through the sleep after it.
		assert_report '.duration_ns - .calls.inclusive_ns > 290e6'
	done
}

@test "every function of libsqlite3 can be traced" {
	query="create table t(a, b); create index i on t(b);
		with recursive n(x) as (select 1 union all select x + 1 from n where x < 500)
		insert into t select x, printf('%x', x * 7919 % 1000) from n;
		select count(*), sum(a) / 7.0, max(b), json_group_array(a % 3) from t where b like '1%';"

	weft record --trace='*@libsqlite3' -- sqlite3 :memory: "$query" >printed

	assert_equal "$(<printed)" "$(sqlite3 :memory: "$query")"
	assert_report '.complete and (.patches | (.patched | length) > 250
		and (.skipped | length) < (.patched | length) / 10)
		and (.calls.functions | INDEX(.function).sqlite3_open_v2.calls) == 1'
}
