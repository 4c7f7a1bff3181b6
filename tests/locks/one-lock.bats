#!/usr/bin/env bats
# weft report locks --lock, and the waits that have a waker in the exports, check and top.
# The program has five waits for queue_lock, and six for the condition has_work.

load ../helpers/base
load ../helpers/locks

setup_file() {
	start_daemon
	build retake
	cd "$BATS_FILE_TMPDIR" || return
	weft record -- "$PROGRAMS/retake" broadcast signal_one hold_past_deadline >/dev/null
}

setup() {
	enter_test
	cp -r "$BATS_FILE_TMPDIR/weft.trace" .
}

@test "--lock shows one lock's holders, waiters, histogram and worst waits" {
	run -0 weft report locks --lock=queue_lock

	assert_line --regexp '^LOCK +mutex .* in 5 waits +median'
	assert_line --regexp '% +held by +wake_and_keep retake.c'
	assert_line --regexp '% +held by +hold_past_deadline retake.c'
	assert_line --regexp '% +waited in +await_briefly retake.c'
	assert_output --regexp 'after[[:space:]]+a[[:space:]]+condition[[:space:]]+wait'
	assert_line --regexp '^ +[0-9.]+ ms to [0-9.]+ m?s +[1-5] +#+$'
	assert_equal "$(grep -c ' from [0-9.]* s to [0-9.]* s$' <<<"$output")" 5
	refute_output --partial has_work

	for same in 1 queue; do
		assert_equal "$(weft report locks --lock=$same)" "$output"
	done
}

# shellcheck disable=SC2016
@test "the histogram and the worst waits agree with the totals, and --from finds a worst wait" {
	read_report locks --lock=queue_lock

	expect '[(.locks | length), .waits]' '[1, []]'
	expect '.locks[0] | [.wait_ns, .longest_ns] == (.worst_waits | map(.wait_ns) | [add, .[0]])' true
	expect '.locks[0] | .worst_waits as $waits | all(.histogram[]; . as $bin | .waits ==
		($waits | map(select(.wait_ns >= $bin.from_ns and .wait_ns < $bin.to_ns)) | length))' true
	expect '.locks[0].histogram | map(.waits) | add' 5
	expect '.locks[0].worst_waits | map([own.function, (.holder | own.function)]) | unique' \
		'[["await_briefly", "hold_past_deadline"], ["await_work", "wake_and_keep"]]'

	read -r from length < <(jq -r "$JQ_TERMS"' .locks[0].worst_waits[]
		| select(own.function == "await_briefly") | "\(.start_ns) \(.wait_ns)"' report.json)
	read_report --from="${from}ns" --to="$((from + length))ns"
	expect ".locks | map([waited_in, (.wait_ns - $length | fabs < 10)])" '[[["await_briefly"], true]]'
}

@test "--lock takes a condition, by name or by rank" {
	read_report
	rank=w$(jq '.waits | map(.name) | index("has_work") + 1' report.json)

	run -0 weft report locks --lock=has_work
	assert_line --regexp '^WAIT +condition .* in 6 waits'
	assert_line --regexp "^$rank has_work"
	assert_line --regexp 'ended by +wake_and_keep'
	assert_output --partial "when it timed out"
	assert_equal "$(weft report locks --lock="$rank")" "$output"
}

@test "--lock explains a name or a rank that does not choose one lock" {
	run -1 weft report locks --lock=qeue_lock
	assert_output --partial "no lock is named 'qeue_lock'; did you mean queue_lock?"

	run -1 weft report locks --lock=nonsense
	assert_line --regexp '--lock=1 +queue_lock'

	run -1 weft report locks --lock=k
	assert_output --partial "choose one by its rank"

	run -1 weft report locks --lock=2
	assert_output --partial "there is no rank 2; the trace has 1 lock"

	run -2 weft report heap --lock=1
	assert_output --partial "--lock is for 'weft report locks'"
}

@test "the exports and weft check have the stacks of a condition's waiters and wakers" {
	run -0 weft export --format=folded --metric=other-wait
	assert_line --regexp ';await_work [0-9]+$'

	run -0 weft export --format=folded --metric=other-blame
	assert_line --regexp ';wake_and_keep [0-9]+$'

	run -1 weft check --max=other-wait=1ms --under=await_briefly
	assert_line --regexp 'await_briefly retake.c'

	run -1 weft check --max=other-blame=0ms --under=wake_and_keep
	assert_line --regexp 'wake_and_keep retake.c'
}

shows_condition() {
	grep -A2 -E ' has_work +condition' frames | tr -d '\n' |
		grep -Eq 'waited in await_work .* ended by wake_and_keep'
}

@test "weft top shows a condition's waiter and its waker" {
	in_background weft top -d 300ms -o top.trace -- "$PROGRAMS/retake" broadcast_until_stopped >frames
	wait_until shows_condition
	touch stop
	assert_exits "$PID" 0
}
