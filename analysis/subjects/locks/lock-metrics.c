/* The metrics of the lock subject: the time and the number of waits, and the time held. */
#include "analysis/activity/activity.h"
#include "analysis/subjects/locks/lock-profile.h"

/* The bits of a metric's variant. */
enum {
	OF_OTHER_WAITS = 1 << 0,
	OF_PTHREAD_ONLY = 1 << 1
};

static bool has_all_waits(const Profile *profile)
{
	for_each_item(const ThreadLife *, thread, activity_threads(profile)) {
		if (thread->has_all_waits)
			return true;
	}
	return false;
}

static Accuracy accuracy(const Profile *profile, const Metric *metric)
{
	const LockProfile *locks = lock_profile(profile);

	return (Accuracy){ .coverage = locks->has_lock_events ? COVERAGE_EXACT : COVERAGE_NONE,
			   .has_all_waits = metric->pthread_only && has_all_waits(profile) };
}

static const GPtrArray *rows_of(const Profile *profile, const Metric *metric)
{
	const LockProfile *locks = lock_profile(profile);

	return metric->variant & OF_OTHER_WAITS ? locks->waits : locks->locks;
}

static bool counts(const Metric *metric, const LockRow *row, const WaiterRow *waiter)
{
	return !(metric->variant & OF_PTHREAD_ONLY) || waiter_row_is_pthread(row, waiter);
}

/* With --waits=off, the time to retake a mutex is a part of the condition wait, as waking up. */
static uint64_t retake_ns(const Metric *metric, const WaiterRow *waiter)
{
	return metric->variant & OF_PTHREAD_ONLY ? waiter->retake_ns : 0;
}

static void visit_waiters(const Profile *profile, const Metric *metric, CostVisitor *visit,
			  void *data)
{
	for_each_item(const LockRow *, row, rows_of(profile, metric)) {
		for_each_item(const WaiterRow *, waiter, row->waiters) {
			uint64_t value = metric->unit == UNIT_NS
						 ? waiter->wait_ns + retake_ns(metric, waiter)
						 : waiter->waits;

			if (counts(metric, row, waiter))
				visit(waiter->stack, (Estimate){ value, 0 }, data);
		}
	}
}

static void visit_holders(const Profile *profile, const Metric *metric, CostVisitor *visit,
			  void *data)
{
	for_each_item(const LockRow *, row, rows_of(profile, metric)) {
		for_each_item(const HolderRow *, holder, row->holders) {
			uint64_t ns = 0;

			for_each_item(const Pairing *, pairing, holder->pairings)
				ns += counts(metric, row, pairing->waiter) ? pairing->wait_ns : 0;
			if (ns)
				visit(holder->stack, (Estimate){ ns, 0 }, data);
		}
		for_each_item(const WaiterRow *, waiter, row->waiters) {
			if (retake_ns(metric, waiter))
				visit(stacks_label(profile->stacks, LABEL_WAKE_UP),
				      (Estimate){ waiter->retake_ns, 0 }, data);
		}
	}
}

/* Every moment of a wait is blamed on something, so this is the total of the blame too. */
static HostTotal waited_on_host(const Profile *profile, const Metric *metric, const Host *host)
{
	HostTotal total = { 0 };

	for_each_item(const LockRow *, row, rows_of(profile, metric)) {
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

/* Defines a metric, and its twin that has only what a recording with --waits=off sees. */
#define DEFINE_METRIC(metric, bits, ...)                                                \
	static const Metric pthread_##metric = { __VA_ARGS__, COMMON_MEMBERS,           \
						 .variant = (bits) | OF_PTHREAD_ONLY }; \
	const Metric metric = { __VA_ARGS__, COMMON_MEMBERS, .variant = (bits),         \
				.pthread_only = &pthread_##metric }

/* clang-format off */
DEFINE_METRIC(lock_wait_metric, 0,
	.name = "lock-wait",
	.unit = UNIT_NS,
	.meaning = "time waited for locks, by the waiter's stack",
	.preference = 3,
	.page = { .title = "Lock wait", .subtitle = "by the waiter's stack", .colour = "wait" },
	.visit = visit_waiters,
	.host_total = waited_on_host);

DEFINE_METRIC(lock_blame_metric, 0,
	.name = "lock-blame",
	.unit = UNIT_NS,
	.meaning = "the same time, by the holder's stack",
	.preference = 2,
	.repeats_total = true,
	.page = { .title = "Lock blame",
		  .subtitle = "waiting, by the holder's stack",
		  .colour = "hold" },
	.visit = visit_holders,
	.host_total = waited_on_host);

DEFINE_METRIC(other_wait_metric, OF_OTHER_WAITS,
	.name = "other-wait",
	.unit = UNIT_NS,
	.meaning = "time waited for conditions and the like, by the waiter",
	.preference = -1,
	.is_mostly_idle = true,
	.page = { .title = "Other waits", .subtitle = "by the waiter's stack", .colour = "wait" },
	.visit = visit_waiters,
	.host_total = waited_on_host);

DEFINE_METRIC(other_blame_metric, OF_OTHER_WAITS,
	.name = "other-blame",
	.unit = UNIT_NS,
	.meaning = "the same time, by the stack that ended the wait",
	.preference = -1,
	.is_mostly_idle = true,
	.repeats_total = true,
	.page = { .title = "Wakers",
		  .subtitle = "other waits, by the stack that ended them",
		  .colour = "hold" },
	.visit = visit_holders,
	.host_total = waited_on_host);

DEFINE_METRIC(lock_wait_count_metric, 0,
	.name = "lock-wait-count",
	.unit = UNIT_COUNT,
	.meaning = "waits for locks",
	.compare_only = true,
	.visit = visit_waiters);

DEFINE_METRIC(other_wait_count_metric, OF_OTHER_WAITS,
	.name = "other-wait-count",
	.unit = UNIT_COUNT,
	.meaning = "waits for conditions, semaphores, joins and the like",
	.compare_only = true,
	.visit = visit_waiters);
/* clang-format on */

static Accuracy hold_accuracy(const Profile *profile, G_GNUC_UNUSED const Metric *metric)
{
	return (Accuracy){
		.coverage = lock_profile(profile)->has_all_locks ? COVERAGE_EXACT : COVERAGE_NONE,
		.why_too_low =
			profile->selection.thread ? "holds are not recorded by thread" : NULL,
	};
}

/* A holder that is preempted makes a few holds very long, which hardly moves the median. */
static void visit_typical_holds(const Profile *profile, G_GNUC_UNUSED const Metric *metric,
				CostVisitor *visit, void *data)
{
	for_each_item(const LockRow *, row, lock_profile(profile)->locks) {
		for_each_item(const SiteRow *, site, row->sites) {
			const Histogram *holds = &site->tally.holds;
			uint64_t ns = holds->count * histogram_percentile(holds, 50);

			if (ns)
				visit(site->stack, (Estimate){ ns, 0 }, data);
		}
	}
}

const Metric typical_hold_time_metric = {
	.name = "typical-hold-time",
	.unit = UNIT_NS,
	.meaning = "the median hold times the number of holds, by the place that locks",
	.how_to_record = "record with --locks=all",
	.subject = &lock_subject,
	.compare_only = true,
	.accuracy = hold_accuracy,
	.visit = visit_typical_holds,
};
