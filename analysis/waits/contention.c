#include <errno.h>

#include "analysis/waits/lock-groups.h"
#include "analysis/waits/sweep.h"
#include "weft/clock.h"

/* A lock that nobody has waited for during this many checkpoints is forgotten. */
#define IDLE_MAX 4

static void free_lock(void *pointer)
{
	struct lock *lock = pointer;

	g_array_unref(lock->waiter_groups);
	g_array_unref(lock->pending);
	g_ptr_array_unref(lock->new_waiters);
	intervals_deinit(&lock->interval_state);
	g_free(lock);
}

Contention *contention_new(ThreadTable *threads, const Filter *filter)
{
	Contention *contention = g_new(Contention, 1);

	*contention = (Contention){
		.lock_index = lock_index_new(),
		.locks = g_hash_table_new_full(g_int64_hash, g_int64_equal, free_lock, NULL),
		.groups = lock_groups_new(),
		.threads = threads,
		.filter = filter,
		.holds = g_array_new(false, false, sizeof(struct thread_record)),
		.next_holds = g_array_new(false, false, sizeof(struct thread_record)),
		.abandoned = g_array_new(false, false, sizeof(struct thread_record)),
	};
	return contention;
}

void contention_free(void *state)
{
	Contention *contention = state;

	g_array_unref(contention->holds);
	g_array_unref(contention->next_holds);
	g_array_unref(contention->abandoned);
	lock_groups_free(contention->groups);
	g_hash_table_unref(contention->locks);
	lock_index_free(contention->lock_index);
	g_free(contention);
}

LockIndex *contention_lock_index(const Contention *contention)
{
	return contention->lock_index;
}

void contention_observe(Contention *contention, IntervalObserver *observer, void *data)
{
	size_t i = contention->observers[0].call && contention->observers[0].call != observer;

	contention->observers[i].call = observer;
	contention->observers[i].data = data;
}

static struct record clip_record(const Contention *contention, const struct record *record)
{
	struct record clipped = *record;

	clipped.time = filter_clip(contention->filter, record->time);
	clipped.since = record->since ? filter_clip(contention->filter, record->since) : 0;
	return clipped;
}

static struct thread *state_of(Thread *thread)
{
	if (!thread->wait_state)
		thread->wait_state =
			g_memdup2(&(struct thread){ .name = &thread->name }, sizeof(struct thread));
	return thread->wait_state;
}

struct thread *sweep_thread(Contention *contention, int32_t tid)
{
	return state_of(thread_table_add(contention->threads, tid));
}

struct thread *sweep_find_thread(const Contention *contention, int32_t tid)
{
	Thread *thread = thread_table_find(contention->threads, tid);

	return thread ? state_of(thread) : NULL;
}

GPtrArray *sweep_threads(const Contention *contention)
{
	g_autoptr(GList) known = g_hash_table_get_values(contention->threads->by_tid);
	GPtrArray *threads = g_ptr_array_new();

	for (const GList *link = known; link; link = link->next)
		g_ptr_array_add(threads, state_of(link->data));
	return threads;
}

static bool is_awaited(const struct lock *lock)
{
	return lock->waiter_groups->len || lock->new_waiters->len;
}

static struct lock *get_lock(Contention *contention, const struct record *wait)
{
	struct lock *lock = set_get(struct lock, contention->locks, &wait->lock.address);

	if (!lock->pending) {
		lock->waiter_groups = g_array_new(false, false, sizeof(struct waiter_group));
		lock->pending = g_array_new(false, false, sizeof(struct thread_record));
		lock->new_waiters = g_ptr_array_new();
	}
	/* Another lock can have taken this address only while nobody was waiting. */
	if (!is_awaited(lock)) {
		lock->stats = lock_index_find(contention->lock_index, &wait->lock, ORIGIN_CONTENDED,
					      wait->stack);
		lock->longest = (struct root_cause){ 0 };
		g_array_set_size(lock->pending, 0);
	}
	lock->idle = 0;
	return lock;
}

static void end_wait(Contention *contention, struct thread *thread, uint64_t time,
		     enum outcome outcome)
{
	struct wait *wait = &thread->wait;
	LockStats *stats = wait->lock->stats;
	uint64_t ended = wait_kind_has_holder(stats->origin.lock.kind)
				 ? handoff_end_wait(contention, thread, time, outcome)
				 : wakeup_end_wait(contention, thread, time, outcome);
	uint64_t duration = ended - wait->record.time;

	if (duration && !wait->waiter->left_out) {
		histogram_add(&stats->durations, duration);
		stats->unfinished += outcome == OUTCOME_UNFINISHED;
		stats->timeouts += outcome == OUTCOME_TIMED_OUT;
		wait->waiter->waits++;
		wait->waiter->wait_ns += duration;
		thread_set_add(&wait->waiter->threads, thread->name);
	}
	intervals_end_wait(contention, thread, ended, outcome);
	thread->last_wait_ended = MAX(ended, time);
	wait->lock = NULL;
}

static void begin_wait(Contention *contention, struct thread *thread, const struct record *record)
{
	/* Either the last wait's end is missing, or a signal handler is making this one. */
	if (thread->wait.lock)
		end_wait(contention, thread, thread->wait.confirmed, OUTCOME_UNFINISHED);

	struct lock *lock = get_lock(contention, record);
	bool left_out = record->flags & RECORD_LEFT_OUT ||
			!filter_has_thread(contention->filter, thread->name);

	thread->wait = (struct wait){
		.lock = lock,
		.record = *record,
		.waiter = lock_stats_waiter(lock->stats, record->stack,
					    record->lock.flags & LOCK_READER, left_out),
		.confirmed = record->time,
		.gaps = record->status,
		.is_new = true,
		.cursor = record->time,
	};
	g_ptr_array_add(lock->new_waiters, thread);
	intervals_begin_wait(&thread->wait);
}

/* Begins a wait whose own beginning is not in the trace. Returns false if it has already ended. */
static bool resume_wait(Contention *contention, struct thread *thread, const struct record *record)
{
	struct record wait = *record;

	if (!record->since || (thread->last_wait_ended && record->since <= thread->last_wait_ended))
		return false;
	wait.time = MIN(record->time,
			MAX(record->since, filter_clip(contention->filter, contention->began)));
	if (!wait.stack)
		wait.stack = STACK_ID_LOST;
	begin_wait(contention, thread, &wait);
	return true;
}

/*
 * @record is about a wait that began at its since. If that is later than the beginning of the open
 * wait, they are different waits, and the open one's end is missing. The tolerance is needed
 * because a time that is converted twice differs a little, and more so when it is old.
 */
static void cut_if_superseded(Contention *contention, struct thread *thread,
			      const struct record *record)
{
	uint64_t tolerance = NS_PER_MS + (record->time - MIN(record->since, record->time)) / 1000;

	if (thread->wait.lock && record->since > thread->wait.record.time + tolerance)
		end_wait(contention, thread, thread->wait.confirmed, OUTCOME_UNFINISHED);
}

static enum outcome outcome_of(int status)
{
	switch (status) {
	case 0:
	case EOWNERDEAD:
		return OUTCOME_SUCCEEDED;
	case ETIMEDOUT:
		return OUTCOME_TIMED_OUT;
	default:
		return OUTCOME_FAILED;
	}
}

static void finish_wait(Contention *contention, struct thread *thread, const struct record *record)
{
	struct wait *wait = &thread->wait;
	int status = record->status;

	cut_if_superseded(contention, thread, record);
	if (wait->lock ? wait->lock->address != record->lock.address
		       : !resume_wait(contention, thread, record))
		return;
	/* A call that fails at once, like relocking an error-checking mutex, is no wait. */
	if ((status == EDEADLK || status == EINVAL || status == EPERM || status == EAGAIN) &&
	    wait->is_new && wait->cursor == wait->record.time) {
		g_ptr_array_remove(wait->lock->new_waiters, thread);
		intervals_end_wait(contention, thread, wait->record.time, OUTCOME_SUCCEEDED);
		wait->lock = NULL;
		return;
	}
	if (record->stack && !wait_kind_has_holder(wait->lock->stats->origin.lock.kind))
		wait->waiter = lock_stats_waiter(wait->lock->stats, record->stack, false,
						 wait->waiter->left_out);
	handoff_catch_up(contention, wait);
	if (status == EOWNERDEAD && wait->record.lock.kind == LOCK_MUTEX)
		abandoned_hand_off(contention, wait, record->time);
	end_wait(contention, thread, record->time, outcome_of(status));
}

/* A semaphore's first waits are recorded before it is known to be a lock. They count as its. */
static void make_lock(struct lock *lock, enum lock_kind kind)
{
	if (wait_kind_has_holder(lock->stats->origin.lock.kind))
		return;
	lock->stats->origin.lock.kind = kind;
	g_array_set_size(lock->pending, 0);
}

static void add_handoff(Contention *contention, struct thread *releaser,
			const struct record *record)
{
	struct lock *lock = g_hash_table_lookup(contention->locks, &record->lock.address);

	if (!lock)
		return;
	if (record->lock.flags & LOCK_GIVEN_BACK) {
		make_lock(lock, LOCK_FUTEX);
		return;
	}
	if (!wait_kind_has_holder(lock->stats->origin.lock.kind)) {
		wakeup_add(lock, releaser, record);
		return;
	}
	lock->stats->released_by_others |= record->holder != 0;
	handoff_add(contention, lock,
		    record->holder ? sweep_thread(contention, record->holder) : releaser, record);
}

void contention_add(Contention *contention, int32_t tid, const struct record *unclipped)
{
	struct record record = clip_record(contention, unclipped);
	struct thread *thread = sweep_thread(contention, tid);

	switch (record.type) {
	case RECORD_WAIT:
		begin_wait(contention, thread, &record);
		break;
	case RECORD_WAIT_END:
		finish_wait(contention, thread, &record);
		break;
	case RECORD_STALL:
		thread->stalls[thread->stall_count++ % INTERRUPTIONS_KEPT] =
			(struct span){ record.since, record.time };
		break;
	default:
		add_handoff(contention, thread, &record);
	}
}

void contention_still_waiting(Contention *contention, int32_t tid, const struct record *unclipped)
{
	struct record record = clip_record(contention, unclipped);
	struct thread *thread = sweep_thread(contention, tid);
	struct wait *wait = &thread->wait;

	cut_if_superseded(contention, thread, &record);
	if ((wait->lock && wait->lock->address == record.lock.address) ||
	    resume_wait(contention, thread, &record)) {
		wait->confirmed = record.time;
		wait->gaps = record.status;
		handoff_catch_up(contention, wait);
		wait->listed_since = unclipped->since;
	}
}

void contention_still_held(Contention *contention, int32_t tid, const struct record *record)
{
	struct thread_record hold = { *sweep_thread(contention, tid)->name,
				      clip_record(contention, record) };

	g_array_append_val(contention->next_holds, hold);
}

static gboolean age_lock(G_GNUC_UNUSED void *address, void *lock, G_GNUC_UNUSED void *data)
{
	return !is_awaited(lock) && ++((struct lock *)lock)->idle > IDLE_MAX;
}

void contention_checkpoint_done(Contention *contention, uint64_t time, bool resumed)
{
	/*
	 * A process that ends just as an epoch is due has two checkpoints with one time. All their
	 * holds come before the end of the first, so the second would pass for one without holds.
	 */
	if (time == contention->last_checkpoint_unclipped)
		return;
	contention->last_checkpoint_unclipped = time;

	/* A checkpoint can miss a wait that is just beginning, but two in a row cannot. */
	uint64_t oldest_alive =
		resumed ? filter_clip(contention->filter, time) : contention->last_checkpoint;
	GArray *holds = contention->next_holds;
	/* This is a copy of the list, because blaming a holder may add it to the table. */
	g_autoptr(GPtrArray) threads = sweep_threads(contention);

	for_each_item(struct thread *, thread, threads) {
		if (thread->wait.lock && thread->wait.confirmed < oldest_alive)
			end_wait(contention, thread, thread->wait.confirmed, OUTCOME_UNFINISHED);
		if (!thread->wait.lock)
			thread_table_age(contention->threads,
					 thread_table_find(contention->threads, thread->name->tid));
	}
	g_hash_table_foreach_remove(contention->locks, age_lock, NULL);
	contention->last_checkpoint = filter_clip(contention->filter, time);
	contention->next_holds = g_array_set_size(contention->holds, 0);
	contention->holds = holds;
}

void contention_add_gap(Contention *contention)
{
	if (contention->gaps < INT16_MAX)
		contention->gaps++;
}

int16_t contention_gaps(const Contention *contention)
{
	return contention->gaps;
}

void contention_cut_at_gaps(Contention *contention)
{
	g_autoptr(GPtrArray) threads = sweep_threads(contention);

	for_each_item(struct thread *, thread, threads) {
		if (thread->wait.lock && thread->wait.gaps != contention->gaps)
			end_wait(contention, thread, thread->wait.confirmed, OUTCOME_UNFINISHED);
	}
}

void contention_finish(Contention *contention, uint64_t time)
{
	g_autoptr(GPtrArray) threads = sweep_threads(contention);

	time = filter_clip(contention->filter, time);
	handoff_trace_open_chains(contention, time);
	for_each_item(struct thread *, thread, threads) {
		if (thread->wait.lock)
			end_wait(contention, thread, time, OUTCOME_UNFINISHED);
	}
	for_each_item(LockStats *, stats, lock_index_all(contention->lock_index))
		lock_stats_flush(stats);
}

Contention *contention_of(Image *image)
{
	return image_state(image, &contention_subject)
		       ?: image_set_state(image, &contention_subject,
					  contention_new(image->threads, &image->filter));
}

static void begin_image(Image *image)
{
	contention_of(image)->began = image->began;
}

/* A trace that merely stops early has no gap: its open waits did last until then. */
static void lose(Image *image, uint64_t time)
{
	if (time != UINT64_MAX)
		contention_add_gap(contention_of(image));
}

const Subject contention_subject = {
	.begin_image = begin_image,
	.lose = lose,
	.free_state = contention_free,
};
