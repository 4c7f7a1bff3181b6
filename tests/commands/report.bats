#!/usr/bin/env bats
# How weft report and weft export present a trace, and what they say of a bad one.

load ../helpers/base

setup_file() {
	start_daemon
	build lock-cases
}

record_hold_lock() {
	build hold-lock "$@"
	cp "$PROGRAMS/hold-lock" .
	weft record -- ./hold-lock
}

@test "the report pairs the holder with the waiter, inlined calls included" {
	for compiler in gcc clang; do
		CC=$compiler record_hold_lock

		run -0 weft report --all

		assert_line --index 0 --regexp '^\./hold-lock +[0-9.]+ m?s +2 threads +trace [0-9.]+ KiB +nothing lost$'
		assert_line --regexp '^1 +the_lock +mutex +[0-9.]+ m?s +1 +[0-9.]+ m?s +[0-9.]+ m?s$'
		assert_line "1  the_lock ($(location_of hold-lock.c defined))"
		assert_line --regexp "% +held by +keep_lock $(location_of hold-lock.c holds) < main $(location_of hold-lock.c calls)( |$)"
		assert_line --regexp "waited in +want_lock $(location_of hold-lock.c waits) < waiter $(location_of hold-lock.c inlines)( |$)"
		refute_output --partial NOTES
	done
}

@test "the JSON report has the same, with the time that was known beforehand" {
	record_hold_lock

	assert_report '.version == 1 and .command == "./hold-lock" and .complete and .notes == []'
	assert_report '.locks[0] | .wait_ns >= 50e6 and .wait_ns == .longest_ns and threads[0].blame_ns >= 50e6'
	assert_report '.duration_ns > .locks[0].wait_ns'
	assert_equal "$(report -c 'holder.waiters[0].stack[:2] | map([.function, .inlined])')" \
		'[["want_lock",true],["waiter",false]]'
	assert_equal "$(report 'holder.stack[0].file')" "$TESTS/programs/hold-lock.c"
	assert_equal "$(weft report locks --json)" "$(weft report --json)"
}

@test "C++ names are demangled, optimized or not" {
	for level in -O0 -O2; do
		build guarded "$level"
		weft record -- "$PROGRAMS/guarded"

		assert_report '.locks[0].name == "bank::ledger_lock"'
		assert_report 'holder.stack | map(.function) | index(["bank::Account<int>::deposit", "main"]) != null'
	done
	assert_report "holder.stack | any(.line == $(line_of guarded.cpp guards) and (.file | endswith(\"guarded.cpp\")))"
}

@test "Rust names are demangled" {
	/usr/bin/rustc -O -g "$TESTS/programs/ffi.rs"
	weft record -- ./ffi

	assert_equal "$(report -c '.locks[0] | [.name, threads[0].stack[0].function, .waiters[0].stack[0].function]')" \
		'["ffi::LOCK","ffi::store::write","ffi::store::read"]'
}

@test "without debug information, frames are symbol+offset, with a hint" {
	record_hold_lock -g0

	run -0 weft report --all

	assert_line --regexp 'held by +keep_lock\+0x[0-9a-f]+ < main\+0x'
	assert_line --regexp "no debug information for $PWD/hold-lock; .* -g"
}

@test "without symbols, frames are module+offset, which addr2line can use" {
	# shellcheck disable=SC2030
	export WEFT_CACHE=''
	build hold-lock
	strip -o hold-lock "$PROGRAMS/hold-lock"
	weft record -- ./hold-lock

	label=$(report '.locks[0].waiters[0].stack[0].label')

	assert_regex "$label" '^hold-lock\+0x[0-9a-f]+$'
	assert_regex "$(addr2line -e "$PROGRAMS/hold-lock" "${label#*+}")" "$(location_of hold-lock.c waits)"
}

@test "a program that was rebuilt or removed gives no names rather than wrong ones" {
	# shellcheck disable=SC2031
	export WEFT_CACHE=''
	record_hold_lock
	cp "$PROGRAMS/lock-cases" hold-lock

	assert_report '(.notes | map(.code)) == ["binary-changed"] and holder.stack[0].function == null'
	rm hold-lock
	assert_report '(.notes | map(.code)) == ["binary-missing"] and .locks[0].waits == 1'
}

@test "folded stacks add up to the report, and flamegraph.pl draws them" {
	record_hold_lock
	total=$(report '.locks[0].wait_ns')

	run -0 weft export --format=folded --metric=lock-wait
	assert_output --regexp ";waiter;want_lock $total\$"

	weft export --format=folded --metric=lock-blame -o blame.folded
	assert_equal "$(awk '{ sum += $NF } END { printf "%.0f", sum }' blame.folded)" "$total"
	assert_equal "$(grep -Ec ';main;keep_lock [0-9]+$|^\[wake-up\] [0-9]+$' blame.folded)" 2
	run -0 perl "$(dpkg -L libdevel-nytprof-perl | grep -m1 /flamegraph.pl)" blame.folded
	assert_output --partial '<title>keep_lock ('
}

@test "text from the program stays text" {
	cp "$PROGRAMS/lock-cases" $'caf\xc3\xa9 \e[2J;x'
	strip $'caf\xc3\xa9 \e[2J;x'
	weft record -- $'./caf\xc3\xa9 \e[2J;x' odd_name

	run -0 weft report --all
	refute_output --partial $'\e'
	assert_output --partial './café \x1b[2J;x odd_name'
	assert_output --partial '\x1b[31m\x0a�é'
	assert_report 'holder.threads[0].name == "\u001b[31m\n\ufffdé"'
	run -0 weft export --format=folded
	assert_output --partial ';café \x1b[2J,x+0x'
}

@test "several traces make one report" {
	record_hold_lock
	weft record -o 'other trace' -- "$PROGRAMS/lock-cases" tail_call

	run -0 weft report --json -i weft.trace -i 'other trace' -i weft.trace

	assert_equal "$(jq -c '.locks | map([.name, .waits]) | sort' <<<"$output")" '[["lock",1],["the_lock",1]]'
}

# trace_classic with_stock|with_dropin EVENTS [CONTEXT...]
trace_classic() {
	build hold-lock
	rm -rf weft.trace
	start_session "${@:2}"
	("$1" 'pthread-wrapper libc-wrapper' "$PROGRAMS/hold-lock" 3)
	end_session
}

@test "classic events, stock or ours, name the holder's and the waiter's lines" {
	for preload in with_stock with_dropin; do
		trace_classic "$preload" 'lttng_ust*' vpid vtid ip

		assert_report '.locks | map([.name, .waits]) == [["the_lock", 3]] and .[0].wait_ns >= 150e6'
		assert_equal "$(report 'holder | .stack[0].label + " / " + .waiters[0].stack[0].label')" \
			"keep_lock $(location_of hold-lock.c holds) / want_lock $(location_of hold-lock.c waits)"
		assert_report '.notes | map(.code) == ["classic-events", "classic-locks"]'
	done
}

@test "classic events without contexts still give the waits, and say what to add" {
	trace_classic with_stock 'lttng_ust*'

	assert_report '.locks | map([.name, .waits]) == [["the_lock", 3]] and .[0].wait_ns >= 150e6'
	run -0 weft report --all
	assert_output --partial 'lttng add-context -u -t vpid -t vtid -t ip'
}

@test "classic events without the state dump give addresses, and say what to enable" {
	trace_classic with_stock 'lttng_ust_pthread:*' vpid vtid ip

	assert_report '.locks[0] | .waits == 3 and .born_at[0].function == null'
	assert_report '.notes | any(.message | contains("lttng_ust_statedump:*"))'
}

@test "a trace of allocations alone does not claim that there was no contention" {
	trace_classic with_stock 'lttng_ust_libc:*'

	assert_report '.locks == null'
	run -0 weft report --all
	assert_line 'LOCKS   not recorded'
}

@test "events that LTTng discarded are reported" {
	export SESSION=tiny
	lttng create tiny --output="$PWD/weft.trace"
	lttng enable-channel -u --subbuf-size=4k --num-subbuf=2 --read-timer=200000 small
	lttng enable-event -u -c small 'lttng_ust_pthread:*'
	lttng start
	(with_dropin pthread-wrapper "$PROGRAMS/lock-cases" hot)
	end_session

	assert_report '(.complete | not) and (.notes | any(.code == "discarded"))'
}

@test "the stored trace of format 1 opens whole" {
	cp -r "$TESTS/traces/format-1" weft.trace

	assert_equal "$(report -S "$(<"$TESTS/traces/figures.jq")")" "$(cat "$TESTS/traces/format-1.json")"
}

@test "the stored heaps, calls and CPU samples of format 1 open whole" {
	for trace in "$TESTS"/traces/format-1-subjects/*; do
		weft report --json -i "$trace" | jq -S -f "$TESTS/traces/subjects.jq"
	done >figures

	diff figures "$TESTS/traces/format-1-subjects.json"
}

@test "the stored waits, memory, patches and spans of format 1 open whole" {
	for trace in "$TESTS"/traces/format-1-time/*; do
		span=()
		[[ $trace != */spans ]] || span=('--span=request=shop:begin,shop:end,id')
		weft report --json "${span[@]}" -i "$trace" | jq -cS -f "$TESTS/traces/time.jq"
	done >figures

	diff figures "$TESTS/traces/format-1-time.json"
}

@test "a trace of a newer format is refused" {
	cp -r "$TESTS/traces/format-1" weft.trace
	# Gives the name of the format's field to the epoch's number, which goes beyond 1.
	perl -0777 -pi -e 's/_format;/_unused;/; s/_number;/_format;/' weft.trace/ust/uid/*/*/metadata

	run -1 weft report

	assert_output --regexp 'format 2, .* use a newer weft'
}

@test "what is not a trace gets a message that names the cause" {
	run -1 weft report
	assert_output --partial "there is no weft.trace here"
	run -1 weft report -i missing
	assert_output --partial "missing: No such file or directory"
	mkdir empty
	run -1 weft report -i empty
	assert_output --partial "empty holds no trace"
	echo nonsense >empty/metadata
	run -1 weft report -i empty
	assert_output --regexp "^weft: cannot read .*empty"
	run -2 weft report empty
	assert_output --partial "-i empty"
	run -2 weft export --format=folded --metric=speed
	assert_output --partial "unknown --metric 'speed'; choose from: lock-wait, lock-blame"
}

@test "an output that cannot be written is an error" {
	cp -r "$TESTS/traces/format-1" weft.trace

	run -1 sh -c 'weft report >/dev/full'
	assert_output --partial "No space left on device"
	run -1 weft export --format=folded -o missing/out
	assert_output --partial "cannot write missing/out"
}
