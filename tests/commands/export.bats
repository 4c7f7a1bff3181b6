#!/usr/bin/env bats
# The stacks of every metric, as pprof and flamegraph.pl read them, and weft export's refusals.

load ../helpers/base
load ../helpers/timeline

METRICS=(lock-wait lock-blame alloc-count alloc-bytes peak-bytes live-bytes call-time call-count cpu)

setup_file() {
	start_daemon
	build_timeline
	weft record --cpu -o "$BATS_FILE_TMPDIR/all" -- "$PROGRAMS/timeline" compact spike compute
}

setup() {
	enter_test
	cp -r "$BATS_FILE_TMPDIR/all" weft.trace
}

pprof() {
	go tool pprof -symbolize=none "$@"
}

# reported METRIC: prints its total in report.json.
reported() {
	local -A filters=(
		[lock-wait]='[.locks[].wait_ns] | add'
		[lock-blame]='[.locks[].holders[].blame_ns] | add'
		[alloc-count]=.heap.allocations
		[alloc-bytes]=.heap.bytes
		[peak-bytes]=.heap.peak_bytes
		[live-bytes]=.heap.live_bytes
		[call-time]='[.calls.functions[].self_ns] | add'
		[call-count]='[.calls.functions[].calls] | add'
		[cpu]=.cpu.cpu_ns
	)

	jq -e "${filters[$1]} | select(. > 0)" report.json
}

@test "pprof finds every metric, with the report's totals" {
	weft report --json >report.json
	weft export --format=pprof -o all.pb.gz

	for metric in "${METRICS[@]}"; do
		total=$(reported "$metric")
		case $metric in
		*-bytes) unit=B ;;
		*-count) unit='' ;;
		*) unit=ns ;;
		esac
		run -0 pprof -top -sample_index="$metric" -unit="${unit:-minimum}" all.pb.gz
		assert_line "Type: $metric"
		assert_line --regexp "% of $total$unit total\$"
	done
}

@test "pprof shows lines, and inlined functions as such" {
	weft export --format=pprof >all.pb.gz

	run -0 pprof -traces -lines all.pb.gz

	assert_line "Type: lock-wait"
	assert_line --regexp " look_up .*/$(location_of timeline.c waits) \(inline\)\$"
	assert_line --regexp "^ +serve .*/$(location_of timeline.c inlines)\$"
	run -0 pprof -list='^compact$' -sample_index=lock-blame all.pb.gz
	assert_line --regexp '^ +[0-9.]+m?s +[0-9.]+m?s .*/\* holds \*/$'
	run -0 pprof -comments all.pb.gz
	assert_line "cpu is estimated from samples"
}

@test "a pprof of one metric has only that, and takes the filters" {
	weft export --format=pprof --metric=alloc-bytes --thread=reader -o one.pb.gz

	run -0 pprof -raw one.pb.gz

	assert_line "alloc-bytes/bytes[dflt]"
	assert_line --regexp '^ +1234: '
	refute_output --partial spike
}

@test "folded stacks of every metric add up to the report, and flamegraph.pl draws them" {
	weft report --json >report.json
	flamegraph=$(dpkg -L libdevel-nytprof-perl | grep -m1 /flamegraph.pl)

	for metric in "${METRICS[@]}"; do
		total=$(reported "$metric")
		weft export --format=folded --metric="$metric" -o stacks
		assert_equal "$metric $(awk '{ sum += $NF } END { printf "%.0f", sum }' stacks)" "$metric $total"
		perl "$flamegraph" stacks | tr -d , >graph.svg
		grep -F "<title>all ($total samples" graph.svg
	done
}

@test "the help lists every format and metric" {
	run -0 weft export --help

	for name in folded pprof perfetto "${METRICS[@]}"; do
		assert_line --regexp "^  $name +[a-z]"
	done
}

@test "a binary format is not written onto a terminal" {
	for format in pprof perfetto; do
		run -2 script -qec "weft export --format=$format" /dev/null
		assert_output --partial "$format is a binary format, not for a terminal; name a file with -o"
		script -qec "weft export --format=$format -o 'é $format'" /dev/null
		assert test -s "é $format"
	done
	run -0 script -qec "weft export --format=folded" /dev/null
	assert_output --partial ';serve;look_up '
}

@test "options that do not suit the format are refused" {
	run -2 weft export
	assert_output --partial "choose from: folded, pprof, perfetto"
	run -2 weft export --format=perfetto --metric=cpu -o out
	assert_output --partial "--metric is for folded and pprof"
	run -2 weft export --format=pprof --min-duration=1ms -o out
	assert_output --partial "--min-duration is for --format=perfetto"
	run -2 weft export --format=perfetto --min-duration=soon -o out
	assert_output --partial "--min-duration"
	run -2 weft export --format=perfetto --depth=0 -o out
	assert_output --partial "--depth takes a number of levels from 1, not '0'"
	assert test ! -e out
}

@test "a missing trace or metric, or a full disk, is an error" {
	for format in pprof perfetto; do
		run -1 weft export --format="$format" -i missing -o out
		assert_output --partial missing
		assert test ! -e out
		run -1 weft export --format="$format" -o /dev/full
		assert_output --partial "cannot write /dev/full: No space left on device"
	done
	run -1 weft export --format=pprof --metric=cpu -i "$TESTS/traces/format-1" -o out
	assert_output --partial "the trace has no cpu; record with --cpu"
}
