#!/usr/bin/env bats
# The usual diseases are recognized, their near twins are not, and the largest effect comes first.

load ../helpers/record
load ../helpers/screen

setup_file() {
	start_daemon
	build diseases
}

# examine CASE [RECORD-OPTION...]: records the case, and checks the screen's size and commands.
examine() {
	weft record "${@:2}" -- "$PROGRAMS/diseases" "$1"
	assert_screen
}

# assert_diseases [CODE]: no other disease was found. Any case may want more CPUs than there are.
assert_diseases() {
	# shellcheck disable=SC2016
	assert_report --arg code "${1:-}" \
		'[.findings[] | select(.disease).code] - ["too-many-threads", "throttled"] | join(" ") == $code'
}

# assert_evidence ROLE FUNCTION MARK: the screen has a line that leads to the marked line.
assert_evidence() {
	assert_line --regexp "^ +$1 +$2 $(location_of diseases.c "$3")( |$)"
}

# The twins contend as much as the diseases do.
assert_only_contention() {
	assert_diseases
	assert_report 'any(.findings[]; .code == "contention")'
}

@test "I/O under a contended lock" {
	examine io_inside
	assert_diseases io-under-lock
	assert_evidence 'held by' flush_inside 'holds for I/O'
	assert_evidence 'blocked in' flush flushes
	assert_output --partial "$PWD/log"
	assert_line --partial 'Move the I/O out of the lock.'

	examine io_outside
	assert_only_contention
}

@test "sleep under a contended lock" {
	examine sleep_inside
	assert_diseases sleep-under-lock
	assert_line --regexp '^[1-3] .* the_lock is held during sleep +weft report locks --lock=the_lock$'
	assert_evidence 'blocked in' nap_inside naps

	examine sleep_outside
	assert_only_contention
}

@test "allocation under a contended lock" {
	examine allocation_inside
	assert_diseases allocation-under-lock
	assert_evidence allocated churn churns

	examine allocation_outside
	assert_only_contention
}

@test "a convoy" {
	examine convoy
	assert_diseases convoy
	assert_evidence 'held by' count_hit counts

	examine long_holds
	assert_only_contention
}

@test "a starved writer" {
	examine starved_writer
	assert_diseases starved-writer
	assert_evidence 'waited in' write_table writes

	examine patient_writer
	assert_only_contention
}

@test "more runnable threads than CPUs" {
	on_one_cpu
	examine crowd
	assert_report '.findings[0].code == "too-many-threads"'
	assert_line --regexp 'demand +[2-4]\.[0-9] threads at once, for 1 CPU$'

	examine dozing_crowd
	assert_report 'none(.findings[]; .code == "too-many-threads")'
}

# An ordinary user cannot make a cgroup. So this puts made-up files of both versions in the place of
# the real ones, with a throttled time that rises by $STEP_US again and again.
crowd_under_quota() {
	local cgroup=/sys/fs/cgroup

	mkdir $cgroup/cpu
	echo '50000 100000' >$cgroup/cpu.max
	echo 50000 >$cgroup/cpu/cpu.cfs_quota_us
	echo 100000 >$cgroup/cpu/cpu.cfs_period_us
	ln -s ../cpu.stat $cgroup/cpu
	for ((us = 1000000; ; us += STEP_US)); do
		printf 'nr_throttled 7\nthrottled_usec %d\n' $us >$cgroup/next
		mv $cgroup/next $cgroup/cpu.stat
		[[ ! -e stop ]] || break
		sleep 0.02
	done &
	wait_until test -e $cgroup/cpu.stat
	weft record -- "$PROGRAMS/diseases" crowd crowd || true
	touch stop
	wait $!
	rm stop
}

@test "cgroup throttling" {
	on_one_cpu
	STEP_US=20000 with_small_tmpfs /sys/fs/cgroup 1m crowd_under_quota
	assert_screen
	assert_report '.findings[0].code == "throttled"'
	assert_line --regexp 'throttled +for .*, under a quota of 0.5 CPUs$'

	STEP_US=0 with_small_tmpfs /sys/fs/cgroup 1m crowd_under_quota
	assert_report '.findings[0].code == "too-many-threads"'
}

@test "a spinning thread" {
	examine spin_on_flag
	assert_diseases spinning
	assert_evidence 'spun in' watch_flag watches

	examine spin_on_try
	assert_diseases spinning
	assert_evidence 'spun in' try_lock tries

	examine tight_loop
	assert_diseases
}

@test "a heap that only grows" {
	examine leak
	assert_diseases heap-growth
	assert_evidence allocated remember remembers
	assert_report '.findings[] | select(.code == "heap-growth").amount == 100 * 100000'

	for twin in bounded_cache freed_at_end; do
		examine $twin
		assert_diseases
	done
}

@test "the lock with the most waiting comes after what held the program up" {
	examine loud_lock

	# A delay may put further findings on the path, and so before the lock.
	assert_report '[.findings[] | select(.code | IN("running", "sleep-under-lock"))] |
		([first, last | [.code, .effect]] == [["running", "path"], ["sleep-under-lock", "threads"]]) and
		last.amount > 3 * first.amount'
	assert_evidence 'ran in' compute computes
	assert_output --partial 'It is off the critical path.'
}

@test "locks that are each too small for a finding get one together" {
	examine many_locks

	# A delay may give some of them a finding of their own.
	assert_report '[.findings[] | select(.effect == "path" and (.title | test("lock"))).amount] |
		add >= 100e6'
	refute_output --partial 'Nothing held it up'
}

@test "a line that blocks under a lock is also found where it blocks outside it" {
	examine io_on_both_sides
	assert_report 'any(.findings[]; .code == "io-under-lock") and any(.findings[]; .code == "io")'
}

@test "the time of several objects is not given to one of them" {
	examine io_on_both_sides
	assert_report '[.findings[] | select(.code | IN("io", "io-under-lock")) |
		any(.. | strings; test("socket I/O on .* and others$"))] == [true, true]'
}

@test "idle threads do not hide that the critical path is unexplained" {
	examine unseen_wait
	assert_report 'any(.overview.lacks[]; endswith("is unexplained"))'
	refute_output --partial 'Nothing held it up'
}

@test "an idle server is not told that the recording was too short" {
	examine idle_server
	refute_output --partial 'too short'
}

@test "a program that only computes gets its line, and a short one a few lines" {
	examine crunch_alone >stolen-us
	# On a busy machine it does wait, for a CPU. Time that a hypervisor took is unexplained.
	assert_report '(.findings | map(.code) - ["runnable"]) == ["running"] and
		(any(.findings[]; .code == "runnable") or (.overview.verdict | startswith("Nothing held it up"))
			or ('"$(<stolen-us)"' > 5000 and .overview.unexplained_percent >= 5))'

	weft record -- true
	assert_screen
	assert_report 'none(.findings[]; .disease)'
	assert [ "${#lines[@]}" -le 12 ]
}

@test "the commands keep the selection, and an empty selection gets no all-clear" {
	examine sleep_inside

	assert_screen --under=nap_inside --from=1ms
	assert_output --regexp 'weft report locks --lock=the_lock --from=1ms'
	assert_output --partial 'critical path of nap_inside'

	assert_screen --thread=nobody
	assert_line "-  the selected part of the trace has no thread's time"
	refute_output --partial 'Nothing held it up'
}

@test "without the threads' times the lock is still found, and there is no all-clear" {
	examine sleep_inside --waits=off
	assert_line --regexp '^1 .* threads wait for the_lock '
	assert_line --regexp 'held by +nap_inside '
	assert_output --partial 'no critical path'
	assert_output --partial 'Hold the lock for less time'

	examine crunch_long --waits=off
	assert_line 'No wait stands out in what was recorded, but that is not everything.'
}
