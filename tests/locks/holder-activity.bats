#!/usr/bin/env bats
# What each holder was doing while others waited. Time without a CPU depends on the machine's load,
# so shares are taken of the rest.
# shellcheck disable=SC2016 # The dollars in single quotes are for jq.

load ../helpers/base
load ../helpers/locks

JQ_TERMS+='
	def doing($name): lock($name) | threads[0].activity;
	def time(condition): map(select(condition).wait_ns) | add // 0;
	def share(condition): time(condition) / time(.state != "runnable");
	def largest: map(select(.state != "runnable"))[0];
'

setup_file() {
	start_daemon
	build holder-activity
	weft record -o "$BATS_FILE_TMPDIR/cases.trace" -- "$PROGRAMS/holder-activity" \
		sleeps reads nests queues works
}

setup() {
	enter_test
	ln -s "$BATS_FILE_TMPDIR/cases.trace" weft.trace
	read_report
}

@test "a holder's activity adds up to its blame" {
	expect 'all(.locks[] | threads[0] | select(.blame_ns > 50e6); (.activity | time(true)) == .blame_ns)' true
}

@test "a holder that sleeps, reads or waits for another lock is shown doing that" {
	expect 'doing("sleep_lock") | [share(.kind == "sleep") > 0.9, any(largest.stack[]; .function == "nap")]' \
		'[true, true]'
	expect 'doing("pipe_lock") | [share(.kind == "pipe") > 0.7, (largest | own.label)]' \
		"[true, \"reads $(location_of holder-activity.c reads)\"]"
	expect 'doing("outer_lock") | [share(.kind == "mutex") > 0.9, largest.object]' '[true, "inner_lock"]'

	run -0 weft report locks --lock=outer_lock
	assert_line --regexp '[0-9]+% waiting for mutex inner_lock'
}

@test "each moment of a hold counts once for each thread that waited then" {
	expect 'doing("queue_lock") | [time(.kind == "sleep") > 280e6,
		(time(.state == "running") | . > 85e6 and . < 140e6)]' '[true, true]'
}

@test "a holder that works is shown where, and not in the sleep that follows its unlock" {
	# It works for 300 ms. Time that a hypervisor takes comes on top of that, and is unexplained.
	expect 'doing("work_lock") | ([time(.state != "runnable"), 300e6] | min) as $work |
		[share(.state == "blocked") < 0.2, time(.state == "running") > 0.8 * $work,
		time(.state == "running" and any(.stack[]?; .function == "crunch")) > 0.7 * $work]' \
		'[true, true, true]'
}

@test "a recording with --waits=off does not say what its holders did" {
	rm weft.trace
	weft record --waits=off -- "$PROGRAMS/holder-activity" sleeps
	read_report

	expect 'doing("sleep_lock")' null
}
