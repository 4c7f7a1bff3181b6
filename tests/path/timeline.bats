#!/usr/bin/env bats
# Threads' states, blocking calls and the critical path, in Perfetto and in the replay.

load ../helpers/base

ENGINE=$TESTS/../perfetto

setup_file() {
	start_daemon
	build path-cases
	export TRACE=$BATS_FILE_TMPDIR/weft.trace
	weft record -o "$TRACE" -- "$PROGRAMS/path-cases" loud_lock
}

@test "Perfetto has the path, each thread's states and its blocking calls" {
	[[ -f $ENGINE/trace_processor.wasm ]] ||
		skip "Perfetto's trace processor is not installed; scripts/test needs micromamba for that"
	weft export --format=perfetto -o timeline -i "$TRACE"
	elapsed=$(weft report --json -i "$TRACE" | jq .path.elapsed_ns)
	worker=$(weft report --json -i "$TRACE" --thread=worker | jq .path.elapsed_ns)

	run -0 node "$TESTS/helpers/perfetto-sql.js" "$ENGINE" timeline "
		create view placed as select slice.*, thread.name as thread from slice
			join thread_track track on track.id = track_id join thread using (utid);
		select 'problem', name from stats where value and severity != 'info' union
		select 'problem: open or nested', name from slice
			where dur < 0 or (depth and category in ('path', 'on-path', 'state'))" \
		"select category, sum(dur) from slice where category in ('path', 'on-path') group by 1" \
		"select name, extract_arg(arg_set_id, 'debug.chain') from slice where category = 'path'
			group by 1, 2 order by sum(dur) desc limit 1" \
		"select 'mostly in', thread from placed where category = 'on-path'
			group by 2 order by sum(dur) desc limit 1" \
		"select 'arrow', a.thread, b.thread from flow join placed a on a.id = slice_out
			join placed b on b.id = slice_in where a.category = 'on-path'" \
		"select 'states', sum(dur) from placed where category = 'state' and thread = 'worker'" \
		"select thread, name, extract_arg(arg_set_id, 'debug.stack') from placed
			where category = 'blocking' and dur >= 250e6"

	refute_output --partial problem
	assert_line "path|$elapsed"
	assert_line "on-path|$elapsed"
	assert_line 'sleep in compact|main < joined worker < waited for gate < held by compact'
	assert_line 'mostly in|compactor'
	assert_line 'arrow|compactor|worker'
	assert_line "states|$worker"
	assert_line "compactor|sleep|compact $(location_of path-cases.c compacts)"
}

@test "the replay has blocking calls, which the filters select like waits" {
	sleep="\\* sleep in compact $(location_of path-cases.c compacts)$"

	run -0 weft replay -i "$TRACE" --no-calls --min-duration=250ms
	assert_line --regexp " [0-9.]+ m?s +$sleep"

	from_ms=$(awk '/sleep in compact/ { printf "%d", $1 * 1000 + 100; exit }' <<<"$output")
	run -0 weft replay -i "$TRACE" --no-calls --no-heap --thread=compactor --from="${from_ms}ms" \
		--to="$((from_ms + 100))ms"
	assert_line --regexp "^ +$(printf %.6f "${from_ms}e-3") +100 ms +$sleep"
	refute_output --partial chatter
}
