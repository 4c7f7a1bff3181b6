# What a stored trace must always give. The programs are gone, so names do not come into it.
def row: {
	kind, count, pid, address, waits, unfinished_waits, timeouts, failed_tries, wait_ns, longest_ns,
	acquisitions: .holds.acquisitions,
	blame: (.holders | group_by(.kind) | map({(.[0].kind): (map(.blame_ns) | add)}) | add),
	chained_ns: ([.holders[].chains[].wait_ns] | add)
};
{
	command, duration_ns, threads,
	losses: [.notes[] | select(.loss).code],
	processes: (.processes | map([.pid, .parent, .command])),
	locks: (.locks | map(row)),
	waits: (.waits | map(row)),
	deadlocks: (.deadlocks | map([.kind, (.threads | map([.tid, .holds[].address, .wants.address]))])),
	inversions: (.inversions | map([.verdict, (.orders | map(.taken_address))]))
}
