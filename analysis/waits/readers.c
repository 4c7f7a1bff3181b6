/*
 * Readers that held a lock together share the blame equally, as if they had taken turns. Their
 * hand-offs are kept until those that overlap them have come.
 */
#include "analysis/waits/sweep.h"

#define READERS_MAX 64

static int compare_times(const void *first, const void *second)
{
	uint64_t a = *(const uint64_t *)first;
	uint64_t b = *(const uint64_t *)second;

	return (a > b) - (a < b);
}

/* Returns every time at which the readers or the waiters changed, in order. */
static GArray *list_changes(const struct lock *lock)
{
	GArray *times = g_array_new(false, false, sizeof(uint64_t));
	uint64_t start = lock->waiter_groups->len ? lock->cursor : UINT64_MAX;

	for_each_item(const struct thread *, thread, lock->new_waiters) {
		g_array_append_val(times, thread->wait.cursor);
		start = MIN(start, thread->wait.cursor);
	}
	for_each_element(const struct thread_record *, reader, lock->pending) {
		uint64_t ends[] = { MAX(reader->record.since, start),
				    MAX(reader->record.time, start) };

		g_array_append_vals(times, ends, G_N_ELEMENTS(ends));
	}
	g_array_sort(times, compare_times);
	return times;
}

void readers_flush(Contention *contention, struct lock *lock)
{
	if (lock->pending->len == 0)
		return;

	g_autoptr(GArray) times = list_changes(lock);
	const struct thread_record *readers = (const struct thread_record *)lock->pending->data;

	for (unsigned i = 0; i + 1 < times->len; i++) {
		struct span span = { g_array_index(times, uint64_t, i),
				     g_array_index(times, uint64_t, i + 1) };
		const struct thread_record *present[READERS_MAX];
		unsigned count = 0;

		for (unsigned j = 0; j < lock->pending->len && span.to > span.from; j++) {
			if (readers[j].record.since <= span.from &&
			    readers[j].record.time >= span.to)
				present[count++] = &readers[j];
		}
		for (unsigned turn = 0; turn < count; turn++) {
			struct record handoff = present[turn]->record;

			handoff.since = span.from + (span.to - span.from) * turn / count;
			handoff.time = span.from + (span.to - span.from) * (turn + 1) / count;
			handoff_blame(contention, lock,
				      sweep_thread(contention, present[turn]->thread.tid),
				      &handoff);
		}
	}
	g_array_set_size(lock->pending, 0);
}

/* The waits in a group have no times of their own, so the latest of them stands for all. */
static void count_overtakes(const struct lock *lock, uint64_t acquired)
{
	for_each_item(const struct thread *, thread, lock->new_waiters) {
		if (!thread->wait.waiter->reader && acquired > thread->wait.record.time)
			thread->wait.waiter->overtakes++;
	}
	for_each_element(const struct waiter_group *, group, lock->waiter_groups) {
		if (!group->waiter->reader && acquired > lock->writer_arrived)
			group->waiter->overtakes += group->size;
	}
}

void readers_add(Contention *contention, struct lock *lock, const struct thread_record *handoff)
{
	count_overtakes(lock, handoff->record.since);
	if (g_array_append_vals(lock->pending, handoff, 1)->len == READERS_MAX)
		readers_flush(contention, lock);
}
