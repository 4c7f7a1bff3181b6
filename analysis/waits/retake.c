/*
 * Turns the end of a condition wait into a wait for its mutex, if that was held after the signal.
 *
 * Which waiter a signal has reached is known only when that wait ends, and by then the hand-offs of
 * the mutex have gone by. So the latest ones are kept, and are replayed for that waiter alone.
 */
#include "analysis/waits/sweep.h"
#include "weft/clock.h"

#define HANDOFFS_KEPT 4096

/* A woken thread takes about this long to run, so shorter holds have not delayed it. */
#define HELD_MIN_NS (50 * NS_PER_US)

void retake_keep_handoff(Contention *contention, const struct thread_record *handoff)
{
	GArray *kept = contention->recent_handoffs;

	if (kept->len == HANDOFFS_KEPT)
		g_array_remove_range(kept, 0, HANDOFFS_KEPT / 2);

	unsigned at = kept->len;

	while (at &&
	       g_array_index(kept, struct thread_record, at - 1).record.time > handoff->record.time)
		at--;
	g_array_insert_vals(kept, at, handoff, 1);
}

void retake_add(struct thread *thread, const struct record *retake)
{
	struct wait *wait = &thread->wait;

	if (!wait->lock || !wait_kind_of(wait->record.lock.kind)->retakes_mutex)
		return;
	wait->retake = *retake;
}

/* Returns the hand-offs of the mutex after @time, in order. They are valid until the next one. */
static GPtrArray *find_handoffs(const Contention *contention, uint64_t mutex, uint64_t time)
{
	const GArray *kept = contention->recent_handoffs;
	GPtrArray *found = g_ptr_array_new();
	unsigned first = kept->len;

	while (first && g_array_index(kept, struct thread_record, first - 1).record.time > time)
		first--;
	for (unsigned i = first; i < kept->len; i++) {
		struct thread_record *handoff = &g_array_index(kept, struct thread_record, i);

		if (handoff->record.lock.address == mutex)
			g_ptr_array_add(found, handoff);
	}
	return found;
}

/* Returns when the first hold after @woken began, or 0 if the holds are too short to count. */
static uint64_t find_beginning(const GPtrArray *handoffs, uint64_t woken)
{
	uint64_t began = 0;
	uint64_t held = 0;

	for_each_item(const struct thread_record *, handoff, handoffs) {
		uint64_t acquired = MAX(handoff->record.since, woken);

		began = began ?: acquired;
		woken = MAX(handoff->record.time, acquired);
		held += woken - acquired;
	}
	return held >= HELD_MIN_NS ? began : 0;
}

/* Returns the hold of the mutex that the last checkpoint found well after @woken, or NULL. */
static const struct thread_record *find_open_hold(const Contention *contention, uint64_t mutex,
						  uint64_t woken)
{
	for_each_element(const struct thread_record *, hold, contention->holds) {
		if (hold->record.lock.address == mutex &&
		    hold->record.time >= MAX(hold->record.since, woken) + HELD_MIN_NS)
			return hold;
	}
	return NULL;
}

static struct record describe_retake(const struct wait *wait, uint64_t began)
{
	struct record record = { .type = RECORD_WAIT,
				 .flags = wait->retake.flags |
					  (wait->record.flags & RECORD_LEFT_OUT),
				 .status = wait->gaps,
				 .time = began,
				 .stack = wait->waiter->stack,
				 .lock = wait->retake.lock };

	record.lock.flags |= wait->record.lock.flags & LOCK_HOLDS_OTHER;
	return record;
}

bool retake_end_wait(Contention *contention, struct thread *thread, uint64_t time,
		     enum outcome outcome)
{
	struct wait *wait = &thread->wait;
	uint64_t mutex = wait->retake.lock.address;
	bool is_open = outcome == OUTCOME_UNFINISHED;

	if (!mutex || outcome == OUTCOME_FAILED)
		return false;

	uint64_t woken =
		outcome == OUTCOME_TIMED_OUT ? wait->retake.since : wakeup_find_time(wait, is_open);

	if (!woken)
		return false;
	woken = MAX(woken, wait->record.time + 1);

	g_autoptr(GPtrArray) handoffs = find_handoffs(contention, mutex, woken);
	uint64_t began = find_beginning(handoffs, woken);
	const struct thread_record *hold =
		is_open ? find_open_hold(contention, mutex, woken) : NULL;

	if (!began && hold)
		began = MAX(hold->record.since, woken);
	if (!began || began >= time)
		return false;

	struct record record = describe_retake(wait, began);
	struct lock *lock = sweep_copy_lock(contention, &record);

	wait->waiter->retake_ns += time - began;
	sweep_end_wait(contention, thread, began, is_open ? OUTCOME_SUCCEEDED : outcome);
	sweep_begin_wait(contention, thread, lock, &record);
	thread->wait.gaps = contention->gaps;
	for_each_item(struct thread_record *, handoff, handoffs) {
		handoff_add(contention, lock, sweep_thread(contention, handoff->thread.tid),
			    &handoff->record);
		handoff->record.flags |= RECORD_REPEATED;
	}
	sweep_end_wait(contention, thread, time, is_open ? outcome : OUTCOME_SUCCEEDED);
	sweep_free_lock(lock);
	return true;
}

bool retake_as_wait(Contention *contention, const struct thread *thread, struct wait *wait)
{
	if (!thread->wait.lock || !thread->wait.retake.lock.address)
		return false;
	*wait = thread->wait;
	wait->record = describe_retake(wait, wait->record.time);
	wait->lock = sweep_get_lock(contention, &wait->record);
	wait->is_new = false;
	return true;
}
