/* The metrics of the lock subject: the time that threads waited, and the number of their waits. */
#include "analysis/subjects/locks/lock-profile.h"

static Accuracy accuracy(const Profile *profile, G_GNUC_UNUSED const Metric *metric)
{
	return (Accuracy){ .coverage = lock_profile(profile)->has_lock_events ? COVERAGE_EXACT
									      : COVERAGE_NONE };
}

static void visit_waiters(const Profile *profile, const Metric *metric, CostVisitor *visit,
			  void *data)
{
	const LockProfile *locks = lock_profile(profile);
	const GPtrArray *rows = metric == &other_wait_count_metric ? locks->waits : locks->locks;

	for_each_item(const LockRow *, row, rows) {
		for_each_item(const WaiterRow *, waiter, row->waiters) {
			uint64_t value = metric->unit == UNIT_NS ? waiter->wait_ns : waiter->waits;

			visit(waiter->stack, (Estimate){ value, 0 }, data);
		}
	}
}

static void visit_holders(const Profile *profile, G_GNUC_UNUSED const Metric *metric,
			  CostVisitor *visit, void *data)
{
	for_each_item(const LockRow *, row, lock_profile(profile)->locks) {
		for_each_item(const HolderRow *, holder, row->holders)
			visit(holder->stack, (Estimate){ holder->blame_ns, 0 }, data);
	}
}

/* Every moment of a wait is blamed on something, so this is the total of the blame too. */
static HostTotal waited_on_host(const Profile *profile, G_GNUC_UNUSED const Metric *metric,
				const Host *host)
{
	HostTotal total = { 0 };

	for_each_item(const LockRow *, row, lock_profile(profile)->locks) {
		for_each_item(const LockPart *, part, row->parts) {
			if (host_has_process(host, part->process))
				total.value += part->wait_ns;
		}
	}
	return total;
}

#define COMMON_MEMBERS                                                              \
	.how_to_record = "record with --locks=contended", .subject = &lock_subject, \
	.accuracy = accuracy

const Metric lock_wait_metric = {
	.name = "lock-wait",
	.unit = UNIT_NS,
	.meaning = "time waited for locks, by the waiter's stack",
	COMMON_MEMBERS,
	.preference = 2,
	.page = { .title = "Lock wait", .subtitle = "by the waiter's stack", .colour = "wait" },
	.visit = visit_waiters,
	.host_total = waited_on_host,
};

const Metric lock_blame_metric = {
	.name = "lock-blame",
	.unit = UNIT_NS,
	.meaning = "the same time, by the holder's stack",
	COMMON_MEMBERS,
	.preference = 2,
	.repeats_total = true,
	.page = { .title = "Lock blame",
		  .subtitle = "waiting, by the holder's stack",
		  .colour = "hold" },
	.visit = visit_holders,
	.host_total = waited_on_host,
};

const Metric lock_wait_count_metric = {
	.name = "lock-wait-count",
	.unit = UNIT_COUNT,
	.meaning = "waits for mutexes, rwlocks and spinlocks",
	COMMON_MEMBERS,
	.compare_only = true,
	.visit = visit_waiters,
};

const Metric other_wait_count_metric = {
	.name = "other-wait-count",
	.unit = UNIT_COUNT,
	.meaning = "waits for conditions, semaphores, barriers and joins",
	COMMON_MEMBERS,
	.compare_only = true,
	.visit = visit_waiters,
};
