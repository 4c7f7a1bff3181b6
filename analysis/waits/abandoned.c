/*
 * Keeps the holds that threads and processes left behind when they ended. They explain a wait that
 * ends with EOWNERDEAD, one that never ends, and one for a file lock that an exit has released.
 *
 * The drain learns of such an end some time after it happened, too late for the sweep. So these
 * holds skip the reorder buffer, and are stored as soon as they are read.
 */
#include "analysis/waits/sweep.h"

#define ABANDONED_KEPT 1024

/* Each process has its own address for a shared lock, but the offset in the page is the same. */
#define PAGE_SIZE_MIN 4096

void contention_add_abandoned(Contention *contention, const ThreadName *thread,
			      const struct record *hold)
{
	GArray *holds = contention->abandoned;

	/* Every checkpoint repeats the holds of exited threads. */
	for_each_element(const struct thread_record *, known, holds) {
		if (known->thread.tid == thread->tid &&
		    known->record.lock.address == hold->lock.address)
			return;
	}
	if (holds->len == ABANDONED_KEPT)
		g_array_remove_range(holds, 0, ABANDONED_KEPT / 2);
	g_array_append_vals(holds, &(struct thread_record){ *thread, *hold }, 1);
}

static bool explains(const struct thread_record *hold, const struct wait *wait, uint64_t time)
{
	uint64_t difference = hold->record.lock.address ^ wait->lock->address;

	if (wait->record.lock.flags & LOCK_SHARED ? difference % PAGE_SIZE_MIN : difference)
		return false;
	if (sweep_has_first_holder(wait))
		return hold->thread.tid == wait->record.holder;
	return hold->record.since >= wait->record.time && hold->record.since <= time;
}

const struct thread_record *abandoned_find(const Contention *contention, const struct wait *wait,
					   uint64_t time)
{
	const struct thread_record *latest = NULL;

	for_each_element(const struct thread_record *, hold, contention->abandoned) {
		if (explains(hold, wait, time) &&
		    (!latest || hold->record.since >= latest->record.since))
			latest = hold;
	}
	return latest;
}

void abandoned_hand_off(Contention *contention, const struct wait *wait, uint64_t time)
{
	const struct thread_record *found = abandoned_find(contention, wait, time);
	struct thread_record hold = { 0 };

	if (found)
		hold = *found;
	else if (sweep_has_first_holder(wait))
		hold = (struct thread_record){ { .tid = wait->record.holder },
					       { .site = wait->record.site } };

	struct thread *holder = sweep_thread(contention, hold.thread.tid);
	struct record handoff = {
		.type = RECORD_HANDOFF,
		.flags = RECORD_HOLDER_DIED,
		.time = time,
		.since = hold.record.since ? filter_clip(contention->filter, hold.record.since) : 0,
		.stack = hold.record.stack ?: hold.record.site,
		.site = hold.record.site,
	};

	if (found)
		*holder->name = found->thread;
	handoff_add(contention, wait->lock, holder, &handoff);
}

/* Returns the earliest hold of the wait's file lock that lasted into the wait and began by @time.
 */
static struct thread_record *find_file_hold(const Contention *contention, const struct wait *wait,
					    uint64_t time)
{
	struct thread_record *first = NULL;

	for_each_element(struct thread_record *, hold, contention->abandoned) {
		const struct record *record = &hold->record;

		if (record->lock.kind == LOCK_FILE && !(record->flags & RECORD_REPEATED) &&
		    record->lock.generation == wait->record.lock.generation &&
		    !(record->lock.flags & wait->record.lock.flags & LOCK_READER) &&
		    record->time > wait->record.time && record->since < time &&
		    (!first || record->since < first->record.since))
			first = hold;
	}
	return first;
}

void abandoned_hand_off_files(Contention *contention, const struct wait *wait, uint64_t time)
{
	struct thread_record *hold;

	while ((hold = find_file_hold(contention, wait, time))) {
		struct thread *holder = sweep_thread(contention, hold->thread.tid);
		struct record handoff = hold->record;

		handoff.flags = RECORD_HOLDER_DIED;
		handoff.status = wait->gaps;
		handoff.time = MIN(time, filter_clip(contention->filter, handoff.time));
		handoff.since = filter_clip(contention->filter, handoff.since);
		hold->record.flags |= RECORD_REPEATED;
		*holder->name = hold->thread;
		handoff_add(contention, wait->lock, holder, &handoff);
	}
}
