#!/usr/bin/env bats
# Three hosts stream to a real lttng-relayd, and one report is made of what arrives.

load ../helpers/record

# prepare_host N STEP...: host N has its own copy of the program, and runs it as pid 5000. Without
# PIE, its lock has the same address everywhere too.
prepare_host() {
	mkdir "$1"
	cp "$CONTEND" "$1/server-$1"
	printf '#!/bin/sh\necho 4999 >/proc/sys/kernel/ns_last_pid\n./server-%s %s\nexit $?\n' \
		"$1" "${*:2}" >"$1/job"
	chmod +x "$1/job"
}

run_hosts() {
	timeout 250 bash "$TESTS/helpers/run-hosts" "$@" 3>&-
}

setup_file() {
	has_namespaces || return 0
	mkdir -p "$PROGRAMS/record"
	build record/contend -no-pie -finstrument-functions
	cd "$BATS_FILE_TMPDIR" || return
	prepare_host 1 wait
	prepare_host 2 wait wait fork wait wait wait wait
	prepare_host 3 wait wait wait wait wait wait wait wait
	RECORD_FLAGS='--heap=exact --cpu' run_hosts db web web
}

teardown_file() { :; }

setup() {
	enter_test
	need_namespaces
}

use_reprepare_hostput() {
	ln -s "$BATS_FILE_TMPDIR/relay" weft.trace
}

# shellcheck disable=SC2016
name_of() {
	report --rawfile id "$BATS_FILE_TMPDIR/$1/boot-id" '.hosts[] | select(.boot_id + "\n" == $id).host'
}

@test "one lock on three hosts is one row, and a forked worker's is another" {
	use_reprepare_hostput
	assert_equal "$(cat "$BATS_FILE_TMPDIR"/?/status | xargs)" '0 0 0'
	assert_waits 15
	assert_report '[.locks[] | select(.name == "the_lock").hosts | length] | sort == [1, 3]'
	assert_report '.locks[] | select(.hosts | length == 3)
		| .count == 1 and .host == null and .pid == null and .address == null
		and .wait_ns == ([.hosts[].wait_ns] | add) and .waits == ([.hosts[].waits] | add)
		and ([.hosts[].address] | unique | length) == 1'
}

@test "holders and waiters merge, though the build lies at three paths" {
	use_reprepare_hostput
	assert_report '.locks[] | select(.hosts | length == 3)
		| (.waiters | length == 1 and .[0].stack[0].function == "take_lock")
		and ([.holders[] | select(.kind == "thread")] | length == 1
			and .[0].stack[0].function == "wait_once")'
	# Each wait has a thread of its own, and their ids repeat from host to host.
	assert_report '.locks[] | select(.hosts | length == 3) | .waiters[0] | (.threads | length) == .waits'
	run -0 weft export --format=folded --metric=call-count
	assert_line --regexp '^take_lock 15$'
	assert_report '[.. | .module? // empty | select(contains("server-"))] | unique | length == 1'
}

@test "hosts' archives and folders merge as the relay's whole folder does" {
	weft archive -i "$BATS_FILE_TMPDIR/relay/db" -o db.tar
	run -0 weft report --json -i db.tar -i "$BATS_FILE_TMPDIR/relay/web"
	assert_equal "$(jq -c '[(.hosts | length), ([.locks[].hosts | length] | max), ([.locks[].waits] | add)]' <<<"$output")" '[3,3,15]'
}

@test "equal pids stay apart, even under one hostname" {
	use_reprepare_hostput
	assert_report '[.hosts[].host] == ["db", "web", "web#2"]'
	assert_report '[.processes[] | select(.pid == 5000).host] | sort == ["db", "web", "web#2"]'
	assert_note same-hostname
	for pair in 1:1 2:6 3:8; do
		run -0 weft report --json --host "$(name_of "${pair%:*}")"
		assert_equal "$(jq -c '[(.hosts | length), ([.locks[].waits] | add)]' <<<"$output")" "[1,${pair#*:}]"
	done
	run -1 weft report --host mail
	assert_output --regexp "no host 'mail'; it has: .*db"
}

@test "the replay names each thread's host" {
	use_reprepare_hostput
	run -0 weft replay --no-calls
	for host in db web 'web#2'; do
		assert_line --regexp "process 5000 .*, on $host\$"
	done
}

@test "each host's totals are those of its own report" {
	use_reprepare_hostput
	for metric in $(weft export --help | sed -n '/^Metrics:/,/^$/s/^  \([a-z-]*\) .*/\1/p'); do
		alone=$(weft export --format=folded --metric="$metric" --host db | awk '{ sum += $NF } END { printf "%.0f", sum }')
		echo "$metric $alone"
	done >expected
	report '.hosts[0].totals | to_entries[] | "\(.key) \(.value)"' >actual
	diff <(sort expected) <(sort actual)
	assert_report '[.thread_time.pools[] | select(.host == "db").wall_ns] | add > 0'
	assert_equal "$(weft report --json --host db | jq -c '[.thread_time.pools[].host] | unique')" '["db"]'
}

@test "the text has a table of hosts, and each lock's share of them" {
	use_reprepare_hostput
	run -0 weft report --all
	assert_line --index 0 --partial '3 hosts'
	assert_line --regexp '^HOSTS +processes +traced +lock-wait +mapped-bytes +alloc-count'
	assert_line --regexp '^web#2 +[23] '
	assert_line --regexp '^[12] +the_lock +mutex +3 hosts '
	assert_line --regexp 'on host +db +[0-9]+% .* in 1 wait,'
	run -0 weft report --all --host db
	refute_output --partial HOSTS
}

has_waits_of_all_hosts() {
	[[ $(report '.locks[0].hosts | length' 2>/dev/null) == 3 ]]
}

@test "a relay that is killed harms no program, and both sides say that the trace is incomplete" {
	for host in 1 2 3; do
		prepare_host $host until=../go wait announce=finished exit=7
	done
	ln -s relay weft.trace
	in_background bash "$TESTS/helpers/run-hosts" a b c
	wait_until has_waits_of_all_hosts
	touch kill-relay
	for host in 1 2 3; do
		wait_until grep -q 'the relay at .* has gone' $host/messages
	done
	touch go
	wait_until has_ended "$PID"

	for host in 1 2 3; do
		assert [ -e $host/finished ]
		assert_equal "$(<$host/status)" 7
		run tail -n 1 $host/messages
		assert_output --regexp 'incomplete: the relay .* start lttng-relayd'
	done
	assert_missing cut-short server-2
	assert_report '.locks[0].hosts | length == 3'
}

@test "without a relay, record says so and does not start the program" {
	prepare_host 1 announce=started
	touch kill-relay
	run_hosts db

	assert_equal "$(<1/status)" 125
	assert [ ! -e 1/started ]
	run cat 1/messages
	assert_output --regexp 'cannot stream to net://10.0.1.1: .*is lttng-relayd running'
}
