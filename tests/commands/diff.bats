#!/usr/bin/env bats
# weft diff: matching by name across a rebuild, and saying what cannot be compared.

load ../helpers/base

FLAMEGRAPH=/usr/share/perl5/Devel/NYTProf/flamegraph.pl
export WEFT_CACHE=$BATS_FILE_TMPDIR/cache

# compile LINES [FLAG...]: makes ./budget, from a source that is shifted down by that many lines.
compile() {
	{ yes '' | head -n "$1" && cat "$TESTS/programs/budget.c"; } >budget.c
	gcc -O2 -g -pthread -I"$TESTS/programs" budget.c -o budget "${@:2}"
}

setup_file() {
	start_daemon
	build budget
	cd "$BATS_FILE_TMPDIR" || return
	compile 0
	EXTRA_HOLD_MS=600 WAITS=2 SETUP_BLOCKS=100 DEPTH=9 weft record --no-cpu -o before -- ./budget normal unnamed contended deep
	weft diff --save=before.json before
	compile 7 -O1
	WAITS=100 SETUP_BLOCKS=30 DEPTH=9 weft record --no-cpu -o after -- ./budget normal unnamed deep
}

setup() {
	enter_test
	ln -s "$BATS_FILE_TMPDIR"/{before,before.json,after} .
}

# expect FILTER VALUE: the filter gives this value for the JSON in $output.
expect() {
	assert_equal "$(jq -c "def figures: [.before, .after, .verdict];
		def row(\$metric; \$name): .metrics[\$metric].functions[] | select(.name == \$name); $1" \
		<<<"$output")" "$2"
}

@test "locks and functions match after a rebuild that shifted every line" {
	for side in before.json before; do
		run -0 weft diff --json $side after

		expect '[.version, .notes]' '[1,[]]'
		expect '.locks | map([.name, (.waits | figures)]) | sort' \
			'[["mutex initialized in unnamed",[2,100,"worse"]],["state_lock",[1,0,"noise"]]]'
		expect 'row("alloc-bytes"; "log_sample").self | [figures, .change]' '[[101000,31000,"better"],-70000]'
		expect 'row("alloc-count"; "descend") | [.self, .inclusive | figures]' '[[0,0,"same"],[1,1,"same"]]'
	done
}

@test "a summary gives the same answer as its trace" {
	weft diff --save=after.json after

	weft diff --json before.json after.json | jq -e '.locks, .metrics' >from-summary
	weft diff --json before.json after | jq -e '.locks, .metrics' >from-trace

	grep -q log_sample from-trace
	diff from-summary from-trace
}

@test "lambdas and code without names match although they have moved" {
	for shift in 1 9; do
		{ yes '' | head -n $shift && echo 'int *volatile kept; int main() { [] { kept = new int; }(); }'; } >main.cpp
		g++ -g main.cpp -o named
		g++ -s -fpatchable-function-entry=$shift main.cpp -o stripped
		weft record -- sh -c './named; ./stripped'
	done

	run -0 weft diff --folded --metric=alloc-count
	assert_line --regexp ';main;main::\{lambda\}::operator\(\)(;operator new)? 1 1$'
	assert_line --regexp ';\[stripped\];\[stripped\](;operator new)? 1 1$'
}

@test "the table has totals, locks and functions, and leaves out what stayed" {
	run -0 weft diff before.json after

	assert_line --regexp '^lock-wait-count +3 +100 +\+97 +33x +worse$'
	assert_line --regexp '^state_lock +[0-9.]+ m?s +0 ns +-[0-9.]+ m?s +gone +1 -> 0 +better$'
	assert_line --regexp '^log_sample +101 +31 +-70 +-69\.3% +better$'
	refute_line --regexp '^(normal|descend) +[0-9]+ +[0-9]+ '
	run -0 weft diff before.json after --metric=alloc-bytes --inclusive --top=20
	assert_line --regexp '^normal .* better$'
	refute_output --partial lock-wait
}

@test "flamegraph.pl draws the folded form as a differential graph" {
	weft diff --folded --metric=alloc-count before.json after >folded

	run -0 grep -c ';normal;log_sample 100 30$' folded
	run -0 perl "$FLAMEGRAPH" folded
	assert_line --regexp '<title>log_sample \(30 samples, [0-9.]+%; -[0-9.]+%\)</title>'
	assert_output --partial 'fill="rgb(0,0,255)"'
}

@test "without the old binary only totals are compared, and the remedy is named" {
	WEFT_CACHE='' run -0 weft diff before after
	assert_line --regexp '^lock-wait-count +3 +100 '
	assert_output --partial "run 'weft diff --save=FILE' before rebuilding"
	refute_output --partial log_sample

	WEFT_CACHE='' run -1 weft diff --folded --metric=alloc-count before after
	WEFT_CACHE='' run -2 weft check -i after --baseline=before --under=normal --max-growth alloc-count=0
	run -0 weft check -i after --baseline=before --under=normal --max-growth alloc-count=0
}

@test "samples are compared with their noise, and what one side lacks is not" {
	SPIN_MS=100 SETUP_BLOCKS=10000 weft record --cpu --heap=sample:64k -- "$PROGRAMS/budget" busy normal
	SPIN_MS=600 SETUP_BLOCKS=10000 weft record --cpu -- "$PROGRAMS/budget" busy normal

	run -0 weft diff --json
	expect '[.metrics.cpu.total.verdict, row("cpu"; "spin").inclusive.verdict]' '["worse","worse"]'
	expect '.metrics["alloc-bytes"] | [.sampled, .total.margin > 1e6]' '[{"before":true,"after":false},true]'

	weft diff --save=sampled.json weft.trace.old
	jq '.metrics["alloc-bytes"].stacks[0].value += 1000' sampled.json >similar.json
	run -0 weft diff --json sampled.json similar.json
	expect '.metrics["alloc-bytes"].total.verdict' '"noise"'

	run -0 weft diff --json after
	expect '.metrics.cpu | [.total.before, .total.verdict, .functions]' '[null,"incomparable",[]]'
	expect '.notes | any(. == "after has no cpu; record with --cpu")' true
	run -1 weft diff --folded --metric=cpu after
}

@test "calls are compared by count" {
	compile 0 -finstrument-functions
	DEPTH=3 weft record --calls=profile -- ./budget deep
	DEPTH=8 weft record --calls=profile -- ./budget deep

	run -0 weft diff --json
	expect 'row("call-count"; "descend").self | figures' '[4,9,"worse"]'
	DEPTH=8 weft record --calls=tick -- ./budget deep
	run -0 weft diff --json
	expect '[.metrics["call-time", "call-count"].total.verdict]' '["incomparable","same"]'
}

@test "a lossy side is never called better" {
	weft record -- env -i "$PROGRAMS/budget" normal

	run -0 weft diff --json before.json
	expect '[.metrics[].total.verdict] | unique' '["incomparable"]'
	expect '.notes | any(startswith("in weft.trace, not traced"))' true
}

@test "a summary's text stays text, and a bad one is refused" {
	jq '.command = "\u001b[2J" | .locks[0].name = "a\nb"' before.json >odd.json
	run -0 weft diff odd.json after
	assert_output --partial '\x1b[2J'
	assert_output --partial 'a\x0ab'

	head -c 100 before.json >cut.json
	weft report --json -i after >report.json
	for file in cut.json report.json /dev/null absent; do
		run -1 weft diff $file after
		assert_output --regexp "^weft: .*$file"
	done
	for edit in '.version = 3' '.locks = 1' '.locks = [1]' 'del(.command)' '.metrics.cpu = []' \
		'.metrics["alloc-count"].stacks[0].value = -1' '.metrics["alloc-count"].stacks[0].variance = -1'; do
		jq "$edit" before.json >bad.json
		run -1 weft diff bad.json after
		assert_output --regexp '^weft: bad.json (is damaged|was saved by a newer weft)'
	done
	run -1 weft diff
	assert_output --partial 'record twice'
	run -1 weft diff --thread=control before.json before.json
	run -2 weft diff --folded before after
}

@test "the cache of binaries is bounded, and leaves other files alone" {
	mkdir -p cache/binaries
	touch cache/binaries/{{1000000000000001..1000000000000070},notes}
	compile 0

	WEFT_CACHE=$PWD/cache weft record -- ./budget normal

	assert_equal "$(find cache/binaries -type f | wc -l)" 65
	assert [ -e cache/binaries/notes ]
	cmp budget "cache/binaries/$(build_id budget)"
}
