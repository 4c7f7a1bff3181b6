/* Makes findings of the deadlocks, and of the lock orders that could cause one. */
#include "analysis/findings/finder.h"
#include "analysis/subjects/locks/lock-output.h"

#define THREADS_SHOWN 3

/* A thousand forked workers may all hang in the same way. */
#define FINDINGS_MAX 100

static const char *name_thread(const Finder *finder, const ThreadName *thread)
{
	if (!thread->tid)
		return "an unknown thread";
	return finder_text(finder, "thread %d%s%s", thread->tid, *thread->name ? " " : "",
			   thread->name);
}

/* Returns the hold of @stuck that @waiter waits for, or NULL. */
static const LockUse *find_hold(const StuckThread *stuck, const StuckThread *waiter)
{
	for_each_element(const LockUse *, hold, stuck->holds) {
		if (!waiter->exited && hold->address == waiter->wants.address)
			return hold;
	}
	return NULL;
}

static void add_stuck_thread(const Finder *finder, Finding *finding, unsigned index)
{
	const GPtrArray *threads = finding->deadlock->threads;
	const StuckThread *stuck = threads->pdata[index];
	const LockUse *hold = find_hold(stuck, threads->pdata[(index ?: threads->len) - 1]);
	const char *name = name_thread(finder, &stuck->thread);

	if (hold)
		finding_add_evidence(finding, "locked in", hold->stack,
				     finder_text(finder, "%s holds %s", name, hold->lock));
	if (!stuck->exited)
		finding_add_evidence(finding, "stuck in", stuck->wants.stack,
				     finder_text(finder, "%s wants %s", name,
						 wait_kind_is_for_thread(stuck->wants.kind)
							 ? "the next thread to end"
							 : stuck->wants.lock));
}

static void add_deadlock(Finder *finder, const Deadlock *deadlock)
{
	static const char *const cures[] = {
		[DEADLOCK_CYCLE] = "Take the locks in the same order everywhere.",
		[DEADLOCK_SELF] = "Release the lock before the call that takes it again.",
		[DEADLOCK_EXITED] = "Release the lock on every path by which its holder ends.",
		[DEADLOCK_FORKED] = "Take the lock around the fork, with pthread_atfork.",
	};
	const char *const kinds[] = {
		[DEADLOCK_CYCLE] =
			finder_text(finder, "a cycle of %u threads", deadlock->threads->len),
		[DEADLOCK_SELF] = "a thread waits for itself",
		[DEADLOCK_EXITED] = "a lock's holder has exited",
		[DEADLOCK_FORKED] = "a lock was held at the fork",
	};
	uint64_t stuck_ns = 0;

	for_each_item(const StuckThread *, stuck, deadlock->threads)
		stuck_ns = MAX(stuck_ns, stuck->wait_ns);

	Finding *finding = finder_add(finder, "deadlock", EFFECT_HANG, stuck_ns);

	finding->title = finder_text(finder, "DEADLOCK in process %s: %s", deadlock->process->label,
				     kinds[deadlock->kind]);
	finding->cure = cures[deadlock->kind];
	finding->is_disease = true;
	finding->report = &deadlock_report;
	finding->deadlock = deadlock;
	for (unsigned i = 0; i < MIN(deadlock->threads->len, THREADS_SHOWN); i++)
		add_stuck_thread(finder, finding, i);
}

static void add_inversion(Finder *finder, const Inversion *inversion)
{
	Finding *finding = finder_add(finder, "inversion", EFFECT_POTENTIAL, 0);

	finding->title = "locks are taken in an order that could deadlock";
	finding->cure = "Take the locks in the same order everywhere.";
	finding->is_disease = true;
	finding->report = &deadlock_report;
	finding->inversion = inversion;
	for (unsigned i = 0; i < MIN(inversion->orders->len, THREADS_SHOWN); i++) {
		const LockOrder *order = &g_array_index(inversion->orders, LockOrder, i);

		finding_add_evidence(finding, "locked in", order->taken.stack,
				     finder_text(finder, "%s, while holding %s", order->taken.lock,
						 order->held.lock));
	}
}

void find_deadlocks(Finder *finder)
{
	const LockProfile *locks = lock_profile(finder->profile);

	for (unsigned i = 0; i < MIN(locks->deadlocks->len, FINDINGS_MAX); i++)
		add_deadlock(finder, locks->deadlocks->pdata[i]);
	for (unsigned i = 0; i < MIN(locks->inversions->len, FINDINGS_MAX); i++) {
		const Inversion *inversion = locks->inversions->pdata[i];

		if (inversion->verdict == VERDICT_POSSIBLE)
			add_inversion(finder, inversion);
	}
}
