/* Finds the threads that can never go on, among those that are still waiting when an image ends. */
#include "analysis/subjects/locks/graph.h"
#include "analysis/subjects/locks/image-locks.h"
#include "analysis/waits/sweep.h"
#include "weft/clock.h"

/*
 * A wait that no checkpoint has confirmed must be at least this old. The holder of a younger one
 * may have unlocked in the last moments, which the trace can lack.
 */
#define UNCONFIRMED_AGE_MIN_NS (20 * NS_PER_MS)

struct search {
	Image *image;
	Contention *contention;
	uint64_t time;
	GPtrArray *stuck; /* The threads that may never go on, sorted by tid. */
	/* By thread, the waits for a mutex that stand in for condition waits. */
	GHashTable *retakes;
	GArray *holds; /* The holds that are known to last until the end. */
};

/* A condition wait cannot return without its mutex, whether it has been signalled or not. */
static const struct wait *wait_of(const struct search *search, const struct thread *thread)
{
	return g_hash_table_lookup(search->retakes, thread) ?: &thread->wait;
}

static bool is_stuck(const struct search *search, const struct thread *thread)
{
	const struct record *wait = &wait_of(search, thread)->record;

	return thread->wait.lock && !(wait->lock.flags & LOCK_TIMED) &&
	       wait_kind_of(wait->lock.kind)->can_deadlock &&
	       (thread->wait.confirmed > wait->time ||
		search->time >= wait->time + UNCONFIRMED_AGE_MIN_NS);
}

static struct thread *find_stuck(const struct search *search, int32_t tid)
{
	struct thread *thread = sweep_find_thread(search->contention, tid);

	return thread && is_stuck(search, thread) ? thread : NULL;
}

static void add_hold(struct search *search, const struct thread_record *hold)
{
	for_each_element(const struct thread_record *, known, search->holds) {
		if (known->thread.tid == hold->thread.tid &&
		    known->record.lock.address == hold->record.lock.address)
			return;
	}
	g_array_append_vals(search->holds, hold, 1);
}

/*
 * Looks for a holder that no checkpoint lists, because a fork left it behind or because it has
 * ended. It may have been in another process.
 */
static void add_absent_holder(struct search *search, const struct wait *wait)
{
	const struct thread_record *ended = abandoned_find(search->contention, wait, search->time);
	struct thread_record hold = { { .tid = wait->record.holder },
				      { .site = wait->record.site, .lock = wait->record.lock } };

	/* If both were killed at once, the waiter was not left waiting. */
	if (ended && wait->confirmed > ended->record.time + UNCONFIRMED_AGE_MIN_NS) {
		hold = *ended;
		hold.record.lock.address = wait->lock->address;
		add_hold(search, &hold);
		return;
	}
	/*
	 * If the lock does not name its holder, only a checkpoint can show that no live thread
	 * holds it.
	 */
	if (wait->record.lock.flags & (LOCK_INHERITED | LOCK_ABANDONED) &&
	    sweep_has_first_holder(wait) &&
	    (wait->record.holder || wait->confirmed > wait->record.time)) {
		hold.record.lock.flags =
			LOCK_ABANDONED | (wait->record.lock.flags & LOCK_INHERITED);
		add_hold(search, &hold);
	}
}

/* A thread that was already blocked at the checkpoint cannot have unlocked anything since. */
static void collect_holds(struct search *search)
{
	for_each_element(const struct thread_record *, hold, search->contention->holds) {
		const struct thread *thread = find_stuck(search, hold->thread.tid);

		if (hold->record.lock.flags & LOCK_ABANDONED ||
		    (thread && thread->wait.record.time <= hold->record.time))
			add_hold(search, hold);
	}
	/* If there has been no hand-off, the holder that a wait found still holds the lock. */
	for_each_item(const struct thread *, thread, search->stuck) {
		const struct wait *wait = wait_of(search, thread);
		const struct thread *owner = find_stuck(search, wait->record.holder);
		struct record hold = { .site = wait->record.site, .lock = wait->record.lock };

		hold.lock.flags = 0;
		if (wait_kind_is_for_thread(hold.lock.kind) || hold.lock.kind == LOCK_FILE ||
		    wait != &thread->wait)
			continue;
		if (owner && sweep_has_first_holder(wait))
			add_hold(search, &(struct thread_record){ *owner->name, hold });
		else
			add_absent_holder(search, wait);
	}
}

static void free_stuck_thread(void *pointer)
{
	StuckThread *stuck = pointer;

	g_array_unref(stuck->holds);
	g_free(stuck);
}

static void add_stuck_thread(const struct search *search, Deadlock *deadlock,
			     const ThreadName *name)
{
	const struct thread *thread = find_stuck(search, name->tid);
	StuckThread *stuck = g_new0(StuckThread, 1);

	stuck->thread = *name;
	stuck->holds = g_array_new(false, false, sizeof(LockUse));
	stuck->exited = !thread;
	if (thread) {
		const struct record *wait = &wait_of(search, thread)->record;
		uint64_t began = thread->wait.listed_since ? thread->wait.listed_since : wait->time;

		stuck->wants =
			lock_naming_use(search->image, &wait->lock, ORIGIN_CONTENDED, wait->stack);
		stuck->wait_ns = search->time - MIN(search->time, began);
	}
	for_each_element(const struct thread_record *, hold, search->holds) {
		if (hold->thread.tid != name->tid)
			continue;

		LockUse use = lock_naming_use(search->image, &hold->record.lock, ORIGIN_TAKEN,
					      hold->record.stack ?: hold->record.site);

		g_array_append_val(stuck->holds, use);
	}
	g_ptr_array_add(deadlock->threads, stuck);
}

static void add_deadlock(const struct search *search, DeadlockKind kind, ThreadName **names,
			 unsigned count)
{
	bool selected = false;

	for (unsigned i = 0; i < count; i++)
		selected |= filter_has_thread(&search->image->filter, names[i]);
	if (!selected)
		return;

	Deadlock *deadlock = g_new(Deadlock, 1);

	*deadlock = (Deadlock){ kind, search->image->process,
				g_ptr_array_new_with_free_func(free_stuck_thread) };
	for (unsigned i = 0; i < count; i++)
		add_stuck_thread(search, deadlock, names[i]);
	g_ptr_array_add(lock_profile(search->image->profile)->deadlocks, deadlock);
}

/*
 * A dead thread's hold stays in the list even if another thread has since recovered or unlocked the
 * mutex. This checks that none has.
 */
static bool is_still_abandoned(const struct search *search, const struct thread_record *hold,
			       const struct wait *wait)
{
	for_each_element(const struct thread_record *, other, search->contention->holds) {
		if (sweep_blocks(other, wait) && !(other->record.lock.flags & LOCK_ABANDONED))
			return false;
	}
	if (!wait->is_new)
		return hold->record.since >= wait->record.time ||
		       hold->record.lock.flags & LOCK_READER;
	return !wait->record.holder || wait->record.holder == hold->thread.tid;
}

static void add_edges(const struct search *search, Graph *graph, struct thread *thread,
		      GHashTable *abandoned)
{
	const struct wait *wait = wait_of(search, thread);
	bool blocked = false;

	if (wait_kind_is_for_thread(wait->record.lock.kind)) {
		graph_add(graph, thread->name->tid, wait->record.holder, thread->name);
		return;
	}
	for_each_element(struct thread_record *, hold, search->holds) {
		if (!sweep_blocks(hold, wait))
			continue;
		blocked = true;

		unsigned flags = hold->record.lock.flags;

		/*
		 * If other threads unlock the lock, as if it were a semaphore, a wait for it does
		 * not depend on the thread that took it.
		 */
		if (wait->lock->stats->released_by_others &&
		    (flags & LOCK_ABANDONED || hold->thread.tid == thread->name->tid))
			continue;
		if (!(flags & LOCK_ABANDONED))
			graph_add(graph, thread->name->tid, hold->thread.tid, thread->name);
		else if (is_still_abandoned(search, hold, wait) &&
			 g_hash_table_add(abandoned, hold))
			add_deadlock(search,
				     flags & LOCK_INHERITED ? DEADLOCK_FORKED : DEADLOCK_EXITED,
				     (ThreadName *[]){ thread->name, &hold->thread }, 2);
	}
	/* If no writer holds the lock, a reader that waits is queued behind a waiting writer. */
	if (blocked || !wait->waiter->reader || wait->record.lock.kind == LOCK_FILE)
		return;
	for_each_item(const struct thread *, other, search->stuck) {
		if (other->wait.lock == wait->lock && !other->wait.waiter->reader)
			graph_add(graph, thread->name->tid, other->name->tid, thread->name);
	}
}

static int compare_threads(const void *first, const void *second)
{
	int32_t a = (*(struct thread *const *)first)->name->tid;
	int32_t b = (*(struct thread *const *)second)->name->tid;

	return (a > b) - (a < b);
}

void deadlocks_find(Image *image, uint64_t time)
{
	g_autoptr(GPtrArray) stuck = g_ptr_array_new();
	g_autoptr(GArray) holds = g_array_new(false, false, sizeof(struct thread_record));
	g_autoptr(GHashTable) abandoned = g_hash_table_new(NULL, NULL);
	g_autoptr(Graph) graph = graph_new();
	g_autoptr(GPtrArray) threads = sweep_threads(contention_of(image));
	g_autoptr(GHashTable) retakes = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	struct search search = {
		image, contention_of(image), filter_clip(&image->filter, time), stuck, retakes,
		holds
	};

	for_each_item(struct thread *, thread, threads) {
		struct wait retake;

		if (retake_as_wait(search.contention, thread, &retake))
			g_hash_table_insert(retakes, thread, g_memdup2(&retake, sizeof retake));
		if (is_stuck(&search, thread))
			g_ptr_array_add(stuck, thread);
	}
	g_ptr_array_sort(stuck, compare_threads);
	collect_holds(&search);
	for_each_item(struct thread *, thread, stuck)
		add_edges(&search, graph, thread, abandoned);

	g_autoptr(GPtrArray) cycles = graph_take_cycles(graph);

	for_each_item(const GPtrArray *, cycle, cycles)
		add_deadlock(&search, cycle->len == 1 ? DEADLOCK_SELF : DEADLOCK_CYCLE,
			     (ThreadName **)cycle->pdata, cycle->len);
}

void deadlock_free(Deadlock *deadlock)
{
	g_ptr_array_unref(deadlock->threads);
	g_free(deadlock);
}
