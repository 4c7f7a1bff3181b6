# shellcheck shell=bash
# Reads an export with Perfetto's own trace processor.

ENGINE=$TESTS/../perfetto

need_perfetto() {
	[[ -f $ENGINE/trace_processor.wasm ]] ||
		skip "Perfetto's trace processor is not installed; scripts/test needs micromamba for that"
}

timeline() {
	weft export --format=perfetto -o timeline "$@"
}

# query QUERY...: runs them in one engine, which must report no error and no open slice.
query() {
	run -0 node "$TESTS/helpers/perfetto-sql.js" "$ENGINE" timeline "
		create view threads as select track.id as track_id, tid, thread.name as thread, pid
			from thread_track track join thread using (utid) left join process using (upid);
		create view placed as select * from slice left join threads using (track_id);
		select 'problem', name from stats where value and severity != 'info' union
		select 'problem: open slice', name from slice where dur < 0" "$@"
	refute_output --partial problem
}
