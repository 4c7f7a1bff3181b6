# The same for the threads' time, resident memory, patches, spans and sums of waits. Only what was
# recorded is here, and no estimate that a better analysis might change.
{
	losses: [.notes[] | select(.loss).code],
	threads: (.thread_time | [.thread_count, .wall_ns]),
	kinds: ([.thread_time.pools[].stacks[] | select(.waits > 0).kind] | unique),
	waits: ([.locks[], .waits[] | [.kind, .waits, .wait_ns]] | sort),
	memory: (.memory | [.ended, .peak.kernel_bytes, .end.kernel_bytes]),
	calls: (.calls | {mode, calls, untimed_calls, filters}),
	patched: [.patches.patched[]?.function],
	spans: [.spans.durations[]? | [.name, .count, .total_ns]]
}
