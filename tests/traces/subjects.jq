# The same for the heap, calls and CPU samples. Which live blocks are the runtime's takes names.
{
	losses: [.notes[] | select(.loss).code],
	heap: (.heap | {
		exact, allocations, bytes, temporary, peak_bytes, peak_ns,
		live: (.live_bytes + .runtime_bytes),
		under_locks: (.locks | map([.kind, .allocations, .bytes]))
	}),
	calls: (.calls | {mode, calls, inclusive_ns, by_function: (.functions | map(.calls) | sort)}),
	cpu: (.cpu | {cpu_ns, samples, period_ns})
}
