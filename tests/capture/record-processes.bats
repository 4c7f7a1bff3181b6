#!/usr/bin/env bats
# Trees of processes stay traced, or the report names those that were not.
# shellcheck disable=SC2016 # Variables in single quotes are for another shell.

load ../helpers/record

setup_file() {
	start_daemon
	build_recorded contend
	build record/contend -static -o "$PROGRAMS/static"
}

start_daemonizing() {
	start_recording "$CONTEND" daemon announce=pid wait await=go wait
	wait_until grep -q 'waiting for 1 more' messages
	wait_until test -e pid
	TRACED=$(<pid)
	kill_afterwards "$TRACED"
}

@test "every stage of a shell pipeline is traced" {
	weft record sh -c 'seq 1000 | sort -rn | { "$CONTEND"; sed -n 1p; }' >first

	assert_equal "$(<first)" 1000
	assert_waits 1
	assert_report '["seq 1000", "sort -rn", "sed -n 1p"] - [.processes[].command] == []'
}

@test "every job of make -j is traced" {
	printf 'all: %s\n%%.job:\n\t@$(CONTEND) && touch $@\n' "$(echo {1..24}.job)" >Makefile

	weft record make -j4

	assert_waits 24
}

@test "two hundred short processes are all traced" {
	weft record sh -c 'for i in $(seq 200); do /bin/true; done'

	assert_report '.complete and ([.processes[] | select(.command == "/bin/true")] | length) == 200'
}

@test "a child with a cleared environment runs, and is named as not traced" {
	run -5 weft record env -i "$CONTEND" wait exit=5

	assert_missing not-traced "$CONTEND"
}

@test "a shell command with a cleared environment is named as not traced" {
	weft record /usr/bin/python3 -c 'import os; os.environ.clear(); os.system("exit 3")'

	assert_missing not-traced "the shell command 'exit 3'"
}

@test "a static child runs, and is named as not traced" {
	for step in exec spawn system; do
		weft record "$CONTEND" "$step=$PROGRAMS/static"

		assert_missing not-traced "$PROGRAMS/static"
	done
}

@test "a command that is not found is not taken for one that was not traced" {
	weft record sh -c './absent; env absent; "$CONTEND"'

	assert_waits 1
}

@test "a program in new user, mount and pid namespaces stays traced" {
	need_namespaces

	weft record unshare -Urmpf "$CONTEND" wait fork wait

	assert_waits 2
}

@test "a program in a new network namespace runs, and is named as not traced" {
	need_namespaces

	run -5 weft record unshare -Urn "$CONTEND" wait exit=5

	assert_missing not-traced "$CONTEND"
}

@test "record waits for a daemonized child until it ends" {
	start_daemonizing

	touch go

	assert_recorder_exits 0
	assert_waits 2
}

@test "an interrupt ends the wait for a daemonized child, which runs on" {
	start_daemonizing

	kill -INT "$RECORDER"

	assert_recorder_exits 0
	refute has_ended "$TRACED"
	assert_report "any(.notes[]; .code == \"still-running\" and (.message | contains(\"$TRACED\")))"
	has_no_session
	touch go
	wait_until has_ended "$TRACED"
}

@test "under nohup, a hang-up does not end the wait" {
	trap '' HUP
	start_daemonizing

	kill -HUP "$RECORDER"

	weft record -o meanwhile true
	touch go
	assert_recorder_exits 0
	assert_waits 2
}

@test "record waits for a background job that its shell left behind" {
	start_recording sh -c '"$CONTEND" await=go wait & exit 3'
	wait_until grep -q 'waiting for 1 more' messages

	touch go

	assert_recorder_exits 3
	assert_waits 1
}
