#!/usr/bin/env bats
# CPU samples. The programs go by their own CPU clocks, so a busy machine changes no answer.

load ../helpers/base
load ../helpers/harmless

setup_file() {
	start_daemon
	build cpu-cases
	build cpu-complex
}

# sample CASE [FLAG...]
sample() {
	[[ $* == *--cpu=* ]] || set -- "$@" --cpu
	weft record "${@:2}" -- "$PROGRAMS/cpu-cases" "$1"
}

# ms() gives the inclusive time of a function, in ms.
MS='def ms(name): [.cpu.functions[] | select(.function == name).inclusive_ns] | add // 0 | . / 1e6;'

# assert_spun FUNCTION...: each used about 200 ms. A sample also stands for the time since the one
# before it.
assert_spun() {
	local name

	for name in "$@"; do
		assert_report "$MS ms(\"$name\") | 120 < . and . < 280"
	done
}

@test "the backtrace shows the inlined std::abs between main and hypot" {
	line=$(line_of cpu-complex.cpp measure)
	weft record --cpu -- "$PROGRAMS/cpu-complex"

	run -0 weft report cpu

	assert_regex "$(tr -s ' \n' ' ' <<<"$output")" \
		"hypot[^<(]* < ([^<(]* < )*std::abs<double> complex:[0-9]+ < main cpu-complex.cpp:$line "
	refute_line --regexp '^[0-9]+ +std::|ran in +std::'
	run -0 weft report cpu --all-frames
	assert_line --regexp '^[0-9]+ +std::abs<double> \(inlined\) +complex '
	assert_line --regexp '^[0-9]+ +std::mersenne_twister_engine<'
	assert_report "any(.cpu.functions[].stacks[].stack | map(select(.function | test(\"hypot|^std::abs|^main$\")?));
		(.[0].function | test(\"hypot\")) and (.[-2] | .function == \"std::abs<double>\" and .inlined)
		and (.[-1] | .function == \"main\" and .line == $line))"
	assert_report "$MS ms(\"main\") > 0.9 * .cpu.cpu_ns / 1e6"
	# Any sample may fall in a library that has no debug information, and so may have aliases
	# that look like folded functions.
	assert_report '.complete and none(.notes[]; (.code != "no-debug-info" and .code != "folded-functions")
		or (.message | contains("cpu-complex")))'
}

@test "functions, stacks, threads and the folded export add up to the same time" {
	sample threads

	assert_report '.cpu | [.cpu_ns, ([.functions[].self_ns] | add), ([.threads[].cpu_ns] | add),
		([.functions[].stacks[].cpu_ns] | add)] | unique | length == 1'
	assert_report '.cpu | .samples == ([.functions[].stacks[].samples] | add)'
	assert_equal "$(weft export --format=folded --metric=cpu | awk '{ sum += $NF } END { print sum }')" \
		"$(report .cpu.cpu_ns)"
}

@test "threads that block every signal and call nothing of weft's are sampled" {
	sample threads --locks=off --heap=off

	assert_spun spin_first spin_masked spin_c11
	assert_report '.cpu.functions[] | select(.function == "spin_masked").stacks[0] |
		.threads[0].name == "masked" and (.stack[1] | .function == "run_masked" and
		.line == '"$(line_of cpu-cases.c masked)"')'
	assert_report 'all(.cpu.functions[]; .module // "" | contains("libweft") | not)'
	run -0 weft report cpu --thread=masked
	assert_output --partial spin_masked
	refute_output --partial spin_first
}

@test "a thread that glibc starts by itself is sampled, and so are the others" {
	sample notification

	assert_spun spin_first spin_notified
}

@test "forked children and the programs that they execute are sampled" {
	sample children

	assert_spun spin_forked spin_executed spin_second
}

@test "recursion is counted once, and a stack that is too deep is marked" {
	sample recursion
	assert_spun descend
	assert_report '.cpu.functions[0].stacks[0] | (.stack_truncated | not) and
		([.stack[] | select(.function == "descend")] | length) == 21'

	sample too_deep
	assert_report '.cpu.functions[0] | .function == "spin_first" and .stacks[0].stack_truncated'
}

@test "a sample in the program's own handler has the stack that it interrupted" {
	sample handler

	assert_spun spin_handling on_signal handler
}

@test "time spent recording shows as [weft], under the function that caused it" {
	sample allocations --heap=exact

	assert_report '.cpu.functions[] | select(.function == "[weft]") |
		.self_ns > 0 and .stacks[0].stack[1].function == "allocations"'
	assert_report 'all(.cpu.functions[]; .module // "" | contains("libweft") | not)'
}

@test "a lower rate gives fewer and heavier samples, and a higher one than the kernel's no more" {
	sample phases --cpu=50
	assert_report '.cpu | .period_ns == 2e7 and .samples <= 21'
	assert_spun spin_first spin_second

	sample phases --cpu=10000
	assert_report '.cpu.period_ns >= 1e6'
	assert_spun spin_first spin_second
}

@test "a time window selects samples" {
	sample phases

	# No thread uses 200 ms of CPU time in less than that.
	run -0 weft report cpu --to=150ms
	refute_output --partial spin_second
	run -0 weft report cpu --from=150ms
	assert_output --partial spin_second
}

@test "--all has the samples, and the report says if there are none to have" {
	sample phases
	run -0 weft report --all
	assert_line --regexp '^CPU +~[0-9]+ ms +[0-9]+ samples'
	assert_line --regexp '^[12] +spin_first +cpu-cases.c '

	weft record --no-cpu -- true
	run -0 weft report
	refute_line --regexp '^CPU '
	run -0 weft report cpu
	assert_line "CPU   not recorded: record with --cpu"
	assert_report '.cpu == null'
}

@test "with --no-cpu there is no timer, handler or alternate stack" {
	weft record --no-cpu -- "$PROGRAMS/cpu-cases" untouched

	run -1 sample untouched
}

@test "sampling stops at a sandbox that forbids signal handlers, and the report says so" {
	sample sandbox

	assert_spun spin_first
	assert_report "$MS ms(\"spin_second\") == 0"
	assert_report '[.cpu.threads[].unsampled] == ["sandbox", "sandbox", "sandbox"]'
	assert_report 'any(.notes[]; .code == "cpu-unsampled" and .loss and (.message | test("seccomp")))'
}

@test "a gap in samples that were not asked for touches only the limits on CPU time" {
	weft record --heap=exact -- "$PROGRAMS/cpu-cases" small-stack
	assert_note cpu-unsampled
	assert_report '.complete'
	run -0 weft check --max=alloc-bytes=1G --max=lock-wait=100s
	run -2 weft check --max=cpu=100s
}

@test "sampling pauses while the alternate stack is too small for it, and the report says so" {
	sample small-stack

	assert_spun spin_first
	assert_report "$MS ms(\"spin_second\") == 0 and .cpu.threads[0].unsampled == \"small-stack\" and (.complete | not)"
	assert_note cpu-unsampled
}

@test "a thread that can have no timer is reported" {
	weft record --cpu -- prlimit --sigpending=0 "$PROGRAMS/cpu-cases" executed

	assert_report 'any(.cpu.threads[]; .unsampled == "no-timer" and .name == "cpu-cases")'
	assert_note cpu-unsampled
}

@test "time that the samples miss for any other reason is reported" {
	sample raw-mask

	assert_note cpu-gap
	assert_report '.cpu | .cpu_ns < 1e8 and .clock_ns > 2e8'
}

@test "sampling harms no program" {
	mapfile -t names < <(cd "$SOURCES" && printf '%s\n' *.c *.cpp | sed 's/\..*//' |
		grep -vx fd_churn) # That one runs until it is told to stop.
	choose gcc "${names[@]}"

	pass_recorded --cpu=1000

	assert_report '.cpu.samples > 100'
}
