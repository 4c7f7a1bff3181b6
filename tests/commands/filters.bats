#!/usr/bin/env bats
# Choosing what a report shows, and fitting it to its reader.

load ../helpers/base
load ../helpers/locks

# Nothing here changes a trace, so the tests share two.
setup_file() {
	start_daemon
	build phases
	build std-locks
	mkdir "$BATS_FILE_TMPDIR"/{phases,std-locks}
	(cd "$BATS_FILE_TMPDIR/phases" && weft record -- "$PROGRAMS/phases" >facts)
	(cd "$BATS_FILE_TMPDIR/std-locks" && weft record -- "$PROGRAMS/std-locks")
}

setup() {
	enter_test
	cp -r "$BATS_FILE_TMPDIR/phases/weft.trace" .
}

fact() {
	sed -n "s/^$1=//p" "$BATS_FILE_TMPDIR/phases/facts"
}

# expect_locks NAMES [OPTION...]
expect_locks() {
	read_report "${@:2}"
	expect '.locks | map(.name) | sort | join(" ")' "\"$1\""
}

# on_terminal COLUMNS COMMAND
on_terminal() {
	TERM=xterm script --quiet --return --command "stty cols $1 rows 50 && $2" /dev/null </dev/null |
		tr -d '\r'
}

# Prints the length of the longest line among those that show stacks.
widest_stack() {
	on_terminal "$1" 'NO_COLOR=1 weft report locks' | grep 'phases\.c:' | wc -L
}

@test "--pid chooses a process" {
	expect_locks "child_lock early_lock late_lock"
	expect_locks "early_lock late_lock" --pid="$(fact PARENT)"
	expect_locks "child_lock" --pid="$(fact CHILD)"
}

@test "--thread chooses waiters by name or by id, and keeps their holders" {
	expect_locks "early_lock" --thread=early
	expect '.locks[0] | summary[2:]' '[1, ["want"], ["hold"], true]'
	expect_locks "late_lock" --thread="$(fact late_TID)"
}

@test "--thread does not choose holders" {
	expect_locks "" --thread="$(fact PARENT)"
}

@test "--from and --to choose a window, in any unit" {
	ms=$(fact PAUSE_MS)
	seconds=$(printf '%d.%03d' $((ms / 1000)) $((ms % 1000)))

	expect_locks "early_lock" --to="${ms}ms"
	expect_locks "early_lock" --from=0 --to="$seconds"
	expect_locks "child_lock late_lock" --from="${seconds}s"
	expect '.locks | map(summary[2:]) | unique' '[[1, ["want"], ["hold"], true]]'
	expect_locks "" --from="${ms}ms" --to="$((ms + 50))ms"
}

@test "filters combine" {
	expect_locks "late_lock" --pid="$(fact PARENT)" --from="$(fact PAUSE_MS)ms"
	expect_locks "" --thread=late --to="$(fact PAUSE_MS)ms"
}

@test "the text report takes the filters" {
	run -0 weft report locks --thread=late

	assert_output --partial late_lock
	refute_output --partial early_lock
}

folded_ns() {
	weft export --format=folded "$@" | awk '/;want/ { ns += $NF } END { printf "%.0f\n", ns }'
}

@test "an export takes the filters" {
	read_report

	expect 'lock("child_lock").wait_ns' "$(folded_ns --pid="$(fact CHILD)")"
	expect 'lock("late_lock").wait_ns' "$(folded_ns --thread=late)"
	expect 'lock("early_lock").wait_ns' "$(folded_ns --to="$(fact PAUSE_MS)ms")"
	expect 'lock("late_lock").wait_ns + lock("child_lock").wait_ns' \
		"$(folded_ns --from="$(fact PAUSE_MS)ms")"
}

@test "--top keeps the locks that were waited for most" {
	mapfile -t ranked < <(report '.locks[].name')

	run -0 weft report locks --top=2

	assert_output --partial "${ranked[0]}"
	assert_output --partial "${ranked[1]}"
	refute_output --partial "${ranked[2]}"
}

@test "a filter that makes no sense is wrong usage" {
	for option in --pid=x --from=soon --to=5parsecs --from=-1 --top=x --top=-1; do
		run -2 weft report "$option"
		assert_output --partial -- "${option%=*}"
	done
	run -2 weft report --from=2 --to=1
}

@test "library frames are folded so that the user's comes first, unless --all-frames" {
	cd "$BATS_FILE_TMPDIR/std-locks"

	run -0 weft report locks
	assert_line --regexp 'held by +shop::count_cash '
	assert_line --regexp 'waited in +shop::pay '
	refute_output --partial __gthread_mutex_lock

	run -0 weft report locks --all-frames
	assert_line --regexp 'waited in +__gthread_mutex_lock '
	assert_output --partial std::mutex::lock
	assert_output --partial shop::pay
}

@test "the JSON keeps every frame, and marks the system frames" {
	cd "$BATS_FILE_TMPDIR/std-locks"
	read_report

	expect 'lock("shop::till").waiters[0].stack | [.[0].function, map(select(.plumbing | not).function)]' \
		'["__gthread_mutex_lock", ["shop::pay"]]'
}

@test "colour is for terminals, and NO_COLOR turns it off" {
	colour=$'\e''\[[0-9;]*m'

	run -0 on_terminal 100 'weft report'
	assert_output --regexp "$colour"

	for command in 'NO_COLOR=1 weft report' 'weft report --json' 'weft report | cat' \
		'NO_COLOR=1 weft report locks'; do
		run -0 on_terminal 100 "$command"
		assert_output --partial phases
		refute_output --regexp "$colour"
	done
}

@test "stacks wrap at the terminal's width" {
	narrow=$(widest_stack 60)
	assert [ "$narrow" -gt 0 ]
	assert [ "$narrow" -le 60 ]
	wide=$(widest_stack 160)
	assert [ "$wide" -gt 100 ]
	assert [ "$wide" -le 160 ]
}

@test "off a terminal, a report writes nothing to standard error" {
	weft report >/dev/null 2>errors

	assert_equal "$(<errors)" ""
}
