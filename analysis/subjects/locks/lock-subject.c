/* The locks as a subject: what happens to their accounts when an image ends, and the trace. */
#include "analysis/profile/reading.h"
#include "analysis/profile/sort.h"
#include "analysis/subjects/locks/deadlocks.h"
#include "analysis/subjects/locks/inversions.h"
#include "analysis/subjects/locks/lock-row.h"
#include "analysis/waits/lock-groups.h"

/* If the trace merely stops early, its open waits did last until then. */
static void lose(Image *image, uint64_t time)
{
	if (time != UINT64_MAX)
		contention_add_gap(image->contention);
}

static void finish_image(Image *image, uint64_t time)
{
	contention_cut_at_gaps(image->contention);
	lock_groups_add_all(image);
	deadlocks_find(image, time);
	inversions_find(image);
	contention_finish(image->contention, time);
	lock_rows_add(image);
}

static int compare_inversions(const void *first, const void *second)
{
	return (int)(*(Inversion *const *)first)->verdict -
	       (int)(*(Inversion *const *)second)->verdict;
}

static void rank(GPtrArray *rows)
{
	sort_by_size(rows, LockRow, tally.failed_tries);
	sort_by_size(rows, LockRow, tally.holds.sum);
	sort_by_size(rows, LockRow, wait_ns);
}

static void finish(Profile *profile)
{
	lock_rows_finish(profile);
	g_ptr_array_sort(profile->inversions, compare_inversions);
	rank(profile->locks);
	rank(profile->waits);
	if (profile->has_lock_events)
		profile->coverage[METRIC_LOCK_WAIT] = profile->coverage[METRIC_LOCK_BLAME] =
			COVERAGE_EXACT;
}

static void visit_costs(const Profile *profile, Metric metric, CostVisitor *visit, void *data)
{
	for (unsigned i = 0; i < profile->locks->len; i++) {
		const LockRow *lock = profile->locks->pdata[i];

		for (unsigned j = 0; metric == METRIC_LOCK_WAIT && j < lock->waiters->len; j++) {
			const WaiterRow *waiter = lock->waiters->pdata[j];

			visit(waiter->stack, waiter->wait_ns, data);
		}
		for (unsigned j = 0; metric == METRIC_LOCK_BLAME && j < lock->holders->len; j++) {
			const HolderRow *holder = lock->holders->pdata[j];

			visit(holder->stack, holder->blame_ns, data);
		}
	}
}

const Subject lock_subject = {
	.handlers = lock_events,
	.lose = lose,
	.finish_image = finish_image,
	.finish = finish,
	.visit_costs = visit_costs,
};
