/*
 * Blames a wait for a semaphore, a condition, a barrier or a thread on whoever ended it. The time
 * after that counts as waking up.
 *
 * Nothing records which waiter a post or a signal reached, so they are paired by their times.
 */
#include "analysis/waits/sweep.h"

static void wake_all(struct lock *lock, const struct thread_record *waker)
{
	for_each_item(struct thread *, thread, lock->new_waiters) {
		if (!thread->wait.waker.thread.tid)
			thread->wait.waker = *waker;
	}
}

void wakeup_add(struct lock *lock, const struct thread *waker, const struct record *record)
{
	struct thread_record wakeup = { *waker->name, *record };

	if (record->type != RECORD_HANDOFF || lock->new_waiters->len == 0)
		return;
	if (record->lock.flags & LOCK_BROADCAST) {
		wake_all(lock, &wakeup);
		return;
	}
	/*
	 * There is a wake-up for every waiter already. For a semaphore, threads that did not wait
	 * must have taken the oldest post. For a condition, the new signal does nothing.
	 */
	if (lock->pending->len >= lock->new_waiters->len) {
		if (!wait_kind_of(record->lock.kind)->keeps_wakeups)
			return;
		g_array_remove_index(lock->pending, 0);
	}
	g_array_append_val(lock->pending, wakeup);
}

/* Returns the index of the pending wake-up that would end @wait, or -1. */
static int choose_pending(const struct lock *lock, const struct wait *wait)
{
	int chosen = -1;

	for (unsigned i = 0; i < lock->pending->len; i++) {
		const struct record *record =
			&g_array_index(lock->pending, struct thread_record, i).record;

		if (record->time >= wait->record.time &&
		    (chosen < 0 || wait_kind_of(wait->record.lock.kind)->keeps_wakeups))
			chosen = i;
	}
	return chosen;
}

static void take_pending(struct lock *lock, struct wait *wait)
{
	int chosen = choose_pending(lock, wait);

	if (chosen < 0)
		return;

	const struct thread_record *wakeup =
		&g_array_index(lock->pending, struct thread_record, chosen);

	if (!wait->waker.thread.tid || wakeup->record.time < wait->waker.record.time) {
		wait->waker = *wakeup;
		g_array_remove_index(lock->pending, chosen);
	}
}

const struct thread_record *wakeup_peek(const struct wait *wait)
{
	const struct lock *lock = wait->lock;
	int chosen = lock->pending->len >= lock->new_waiters->len ? choose_pending(lock, wait) : -1;

	if (wait->waker.thread.tid)
		return &wait->waker;
	return chosen < 0 ? NULL : &g_array_index(lock->pending, struct thread_record, chosen);
}

uint64_t wakeup_find_time(struct wait *wait, bool is_open)
{
	struct lock *lock = wait->lock;

	if (!is_open || lock->pending->len >= lock->new_waiters->len)
		take_pending(lock, wait);
	return wait->waker.thread.tid ? wait->waker.record.time : 0;
}

/* The waiters are listed in the order of their arrival, and the last one wakes the others. */
static void open_barrier(struct lock *lock)
{
	const struct thread *last = lock->new_waiters->pdata[lock->new_waiters->len - 1];

	wake_all(lock, &(struct thread_record){ *last->name, last->wait.record });
}

uint64_t wakeup_end_wait(Contention *contention, struct thread *thread, uint64_t time,
			 enum outcome outcome)
{
	struct wait *wait = &thread->wait;
	struct lock *lock = wait->lock;
	uint64_t began = wait->record.time;
	const struct wait_kind *kind = wait_kind_of(wait->record.lock.kind);
	bool succeeded = outcome == OUTCOME_SUCCEEDED;

	time = MAX(time, began);
	if (kind->ended_by == ENDED_BY_EXIT)
		wait->waker = (struct thread_record){ thread_table_name(contention->threads,
									wait->record.holder),
						      { .time = time } };
	else if (succeeded && kind->ended_by == ENDED_BY_LAST_ARRIVAL && !wait->waker.thread.tid)
		open_barrier(lock);
	else if (succeeded)
		take_pending(lock, wait);
	g_ptr_array_remove(lock->new_waiters, thread);

	const struct thread_record *waker = &wait->waker;

	/* The last to come to a barrier did not wait. */
	if (kind->ended_by == ENDED_BY_LAST_ARRIVAL && waker->thread.tid == thread->name->tid)
		return began;
	if (!succeeded || !waker->thread.tid) {
		Cause cause = { .kind = outcome == OUTCOME_TIMED_OUT ? CAUSE_TIME_OUT
								     : CAUSE_UNKNOWN };

		lock_stats_blame(lock->stats, cause, NULL, wait->waiter, time - began);
		return time;
	}

	uint64_t woken = CLAMP(waker->record.time, began, time);

	lock_stats_blame(lock->stats, (Cause){ .stack = waker->record.stack }, &waker->thread,
			 wait->waiter, woken - began);
	lock_stats_blame(lock->stats, (Cause){ .kind = CAUSE_WAKE_UP }, NULL, wait->waiter,
			 time - woken);
	return time;
}
