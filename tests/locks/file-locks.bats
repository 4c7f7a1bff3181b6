#!/usr/bin/env bats
# The locks of flock(), fcntl() and lockf() between processes, and those of flockfile().

load ../helpers/base
load ../helpers/locks

setup_file() {
	start_daemon
	build file-locks
}

check_each_kind() {
	record_cases "$1" file-locks hold_flock hold_record hold_until_close outlast_holder hold_stream

	expect '.locks | map(summary[1:] + [threads[0].released_by]) | sort' '[
		["file lock", 1, ["outlast_holder"], ["hold_until_exit"], true, "death"],
		["file lock", 1, ["want_flock"], ["hold_flock"], true, "holder"],
		["file lock", 1, ["want_lockf"], ["hold_until_close"], true, "holder"],
		["file lock", 1, ["want_record"], ["hold_record"], true, "holder"],
		["stream lock", 1, ["want_stream"], ["hold_stream"], true, "holder"]]'
	expect '[.locks[].name | sub(".*/"; "")] | sort' \
		'["left", "records at byte 120", "section", "stderr", "whole"]'
	expect '.deadlocks' '[]'
}

@test "file locks and stream locks name their waiters and holders, however they are released" {
	check_each_kind by_record
}

@test "the drop-in sees waits for file locks and stream locks" {
	check_each_kind by_dropin
}

@test "calls that lock files give their usual results, and no wait if they do not block" {
	"$PROGRAMS/file-locks" results
	record_cases by_record_all file-locks results

	expect '.locks' '[]'
}

@test "two processes that each want the other's flock are a deadlock" {
	weft record -- "$PROGRAMS/file-locks" cross
	read_report

	expect '.deadlocks | map([.kind, (.threads | map([.wants.kind, .wants.stack[0].function,
		(.holds | length)]))])' '[["cycle", [["file lock", "take_both", 1], ["file lock", "take_both", 1]]]]'
}
