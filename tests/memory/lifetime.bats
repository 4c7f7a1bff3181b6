#!/usr/bin/env bats
# The resident memory of processes that are killed, forked or attached to, and in parts of a recording.

load ../helpers/memory

setup_file() {
	start_daemon
	build resident
}

@test "a process that is killed has its report, and --to gives an earlier one" {
	serve weft record -- "$RESIDENT" serve
	ask 20
	wait_until has_seen '.end | part("mappings") | almost(20; 1)'
	before=$(jq .memory.end.read_ns report.json)
	ask 60
	wait_until has_seen '.end | part("mappings") | almost(80; 1)'

	kill -KILL "$(report .memory.pid)"
	assert_exits "$PID" 137

	assert_memory '.ended == "killed" and all(.peak, .end; adds_up) and (.peak.resident_bytes | near(80; 4))
		and (.peak.stacks[0] | own.function == "arena_grow")'
	run -0 weft report memory
	assert_line --regexp '^MEMORY .* when last seen 8[0-9.]+ MiB$'
	run -0 weft report memory --to="$((before + 1))ns"
	assert_line --regexp '^MEMORY +resident peak 2[0-9.]+ MiB .* at the end 2[0-9.]+ MiB$'
}

@test "what a child inherits is older than its calls, and the larger process comes first" {
	serve weft record -- "$RESIDENT" fork
	wait_until has_seen '.peak | (part("mappings") | almost(40; 1)) and part("older_mappings") > 0'
	stop_serving

	assert_memory '(.peak | (part("older_mappings") | near(30)) and part("unexplained") + part("allocator") == 0)
		and (.processes | length == 2 and (.[1].peak | part("mappings") | near(30)))
		and (.mapped.peak_bytes | mib) == 40'
	run -0 weft report memory --pid="$(report '.memory.processes[1].pid')"
	assert_line --regexp '^own mappings +30.0 MiB '
}

@test "in a process that is attached to, the older mappings have no stack" {
	serve "$RESIDENT" serve
	program=$PID
	ask 20
	in_background weft record -p "$program" 2>messages {REQUESTS}>&-
	wait_until grep -q 'Ctrl-C ends it' messages
	ask 36
	resident_kib=$(awk '/^VmRSS/ { print $2 }' "/proc/$program/status")

	kill "$PID"
	assert_exits "$PID" 0

	assert_memory '.ended == "running" and (.mapped.peak_bytes | mib) == 36 and (.end | adds_up
		and (part("mappings") | near(36)) and (part("older_mappings") | near(20))
		and (.stacks | map(own.function)) == ["arena_grow"]
		and (.kernel_bytes | mib - '"$resident_kib"' / 1024 | fabs < 1))'
}

# Makes the newest finished chunk ./weft.trace, and tests whether it began after the mapping.
has_later_chunk() {
	ln -sfn "$(find whole/archives -mindepth 1 -maxdepth 1 2>/dev/null | sort -V | tail -1)" weft.trace
	has_seen '(.over_time.bytes | map(select(. > 0)) | min | mib) > 48 and .end.parts != null' &&
		[[ $(report 'has_note("began-late") and .duration_ns > 1e8') == true ]]
}

@test "a chunk knows who made the mappings from before it began" {
	serve weft record -o whole --rotate-time=300ms -- "$RESIDENT" serve
	ask 48
	wait_until has_later_chunk
	stop_serving

	assert_memory '.end | adds_up and (part("mappings") | near(48)) and (.stacks[0] | own.function) == "arena_grow"'
	run -2 weft check --max mapped-bytes=1GiB
}
