#include <errno.h>

#include "analysis/waits/sweep.h"
#include "weft/clock.h"

/* A lock that nobody has waited for during this many checkpoints is forgotten. */
#define IDLE_MAX 4

#define SHARED_HOLD_AGE_MAX_NS (5 * NS_PER_S)

static struct record clip_record(const Contention *contention, const struct record *record)
{
	struct record clipped = *record;

	clipped.time = filter_clip(contention->filter, record->time);
	clipped.since = record->since ? filter_clip(contention->filter, record->since) : 0;
	return clipped;
}

void sweep_end_wait(Contention *contention, struct thread *thread, uint64_t time,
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

bool sweep_leaves_out(const Contention *contention, const struct thread *thread,
		      const struct record *wait)
{
	return wait->flags & RECORD_LEFT_OUT ||
	       !filter_has_thread(contention->filter, thread->name) ||
	       (contention->image && contention->ignores_stack(contention->image, wait->stack));
}

static Waiter *find_waiter(const Contention *contention, const struct thread *thread,
			   LockStats *stats, const Waiter *key)
{
	return contention->waiter_source.find
		       ? contention->waiter_source.find(thread, stats, key,
							contention->waiter_source.data)
		       : lock_stats_waiter(stats, key);
}

void sweep_begin_wait(Contention *contention, struct thread *thread, struct lock *lock,
		      const struct record *record)
{
	Waiter waiter = { .stack = record->stack,
			  .reader = record->lock.flags & LOCK_READER,
			  .retakes = record_is_retake(record) };

	waiter.left_out = sweep_leaves_out(contention, thread, record) ||
			  !filter_has_span(contention->filter, thread->name->tid, record->time);
	if (!waiter.reader)
		lock->writer_arrived = record->time;
	thread->wait = (struct wait){
		.lock = lock,
		.record = *record,
		.confirmed = record->time,
		.gaps = record->status,
		.is_new = true,
		.cursor = record->time,
	};
	thread->wait.waiter = find_waiter(contention, thread, lock->stats, &waiter);
	g_ptr_array_add(lock->new_waiters, thread);
	intervals_begin_wait(&thread->wait);
}

static void begin_wait(Contention *contention, struct thread *thread, const struct record *record)
{
	/* Either the last wait's end is missing, or a signal handler is making this one. */
	if (thread->wait.lock)
		sweep_end_wait(contention, thread, thread->wait.confirmed, OUTCOME_UNFINISHED);
	sweep_begin_wait(contention, thread, sweep_get_lock(contention, record), record);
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
		sweep_end_wait(contention, thread, thread->wait.confirmed, OUTCOME_UNFINISHED);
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

/* A condition wait begins with only its caller. A checkpoint or its end brings the whole stack. */
static void adopt_stack(const Contention *contention, struct thread *thread, uint32_t stack)
{
	struct wait *wait = &thread->wait;
	LockStats *stats = wait->lock->stats;
	Waiter waiter = { stack, .left_out = wait->waiter->left_out };

	if (stack && stack != wait->record.stack && !wait_kind_has_holder(stats->origin.lock.kind))
		wait->waiter = find_waiter(contention, thread, stats, &waiter);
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
	adopt_stack(contention, thread, record->stack);
	handoff_catch_up(contention, wait);
	if (status == EOWNERDEAD && wait->record.lock.kind == LOCK_MUTEX)
		abandoned_hand_off(contention, wait, record->time);
	if (status == 0 && wait->record.lock.kind == LOCK_FILE)
		abandoned_hand_off_files(contention, wait, record->time);
	if (!retake_end_wait(contention, thread, record->time, outcome_of(status)))
		sweep_end_wait(contention, thread, record->time, outcome_of(status));
}

/* A semaphore's first waits are recorded before it is known to be a lock. They count as its. */
static void make_futex_lock(struct lock *lock)
{
	struct lock_identity *identity = &lock->stats->origin.lock;

	if (identity->kind != WAIT_EVENT && identity->kind != WAIT_FUTEX)
		return;
	identity->kind = LOCK_FUTEX;
	g_array_set_size(lock->pending, 0);
}

static void add_handoff(Contention *contention, struct thread *releaser,
			const struct record *record)
{
	struct lock *lock = g_hash_table_lookup(contention->locks, &record->lock.address);

	if (record->type == RECORD_HANDOFF && record->lock.kind == LOCK_MUTEX) {
		struct thread_record kept = { *releaser->name, *record };

		if (record->holder)
			kept.thread = thread_table_name(contention->threads, record->holder);
		kept.record.flags |= lock && sweep_is_awaited(lock) ? RECORD_REPEATED : 0;
		retake_keep_handoff(contention, &kept);
	}
	/* The C++ library wakes the waiters of a static variable's guard through a futex. */
	if (!lock || (lock->stats->origin.lock.kind == LOCK_ONCE && record->lock.kind != LOCK_ONCE))
		return;
	if (record->lock.flags & LOCK_GIVEN_BACK) {
		make_futex_lock(lock);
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

/* LLVM's C++ library waits for the guard of a static variable with a mutex and a condition. */
static bool is_inside_once(const Contention *contention, const struct wait *wait,
			   const struct record *record)
{
	return wait->lock && wait->record.lock.kind == LOCK_ONCE &&
	       (record->lock.kind == LOCK_MUTEX || record->lock.kind == LOCK_CONDITION) &&
	       wait->gaps == contention->gaps;
}

void contention_add(Contention *contention, int32_t tid, const struct record *unclipped)
{
	struct record record = clip_record(contention, unclipped);
	struct thread *thread = sweep_thread(contention, tid);

	switch (record.type) {
	case RECORD_WAIT:
		if (record_is_retake(&record))
			retake_add(thread, &record);
		else if (!is_inside_once(contention, &thread->wait, &record))
			begin_wait(contention, thread, &record);
		break;
	case RECORD_WAIT_END:
		if (!is_inside_once(contention, &thread->wait, &record))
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

	if (record_is_retake(&record)) {
		record.since = 0; /* It is the wait's beginning here, and no deadline. */
		retake_add(thread, &record);
		return;
	}
	if (is_inside_once(contention, wait, &record)) {
		record.lock = wait->record.lock;
		record.since = wait->record.time;
	}
	cut_if_superseded(contention, thread, &record);
	if ((wait->lock && wait->lock->address == record.lock.address) ||
	    resume_wait(contention, thread, &record)) {
		adopt_stack(contention, thread, record.stack);
		wait->confirmed = record.time;
		wait->gaps = record.status;
		handoff_catch_up(contention, wait);
		wait->listed_since = unclipped->since;
	}
}

/*
 * The sweep of shared locks sees no whole checkpoints, because each process has its own. It keeps
 * the latest listing of each hold, until that is too old to be in its process's last checkpoint.
 */
static void renew_shared_hold(GArray *holds, const struct thread_record *hold)
{
	for (unsigned i = holds->len; i-- > 0;) {
		const struct thread_record *old = &g_array_index(holds, struct thread_record, i);

		if (old->record.time + SHARED_HOLD_AGE_MAX_NS < hold->record.time ||
		    (old->thread.tid == hold->thread.tid &&
		     old->record.lock.address == hold->record.lock.address))
			g_array_remove_index_fast(holds, i);
	}
	g_array_append_vals(holds, hold, 1);
}

void contention_still_held(Contention *contention, int32_t tid, const struct record *record)
{
	struct thread_record hold = { *sweep_thread(contention, tid)->name,
				      clip_record(contention, record) };

	if (record->lock.kind == LOCK_FILE)
		renew_shared_hold(contention->holds, &hold);
	else
		g_array_append_val(contention->next_holds, hold);
}

static gboolean age_lock(G_GNUC_UNUSED void *address, void *lock, G_GNUC_UNUSED void *data)
{
	return !sweep_is_awaited(lock) && ++((struct lock *)lock)->idle > IDLE_MAX;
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
			sweep_end_wait(contention, thread, thread->wait.confirmed,
				       OUTCOME_UNFINISHED);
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
			sweep_end_wait(contention, thread, thread->wait.confirmed,
				       OUTCOME_UNFINISHED);
	}
}

void contention_end_thread(Contention *contention, int32_t tid, uint64_t time)
{
	sweep_thread(contention, tid)->ended = filter_clip(contention->filter, time);
}

void contention_finish(Contention *contention, uint64_t time)
{
	g_autoptr(GPtrArray) threads = sweep_threads(contention);

	time = filter_clip(contention->filter, time);
	handoff_trace_open_chains(contention, time);
	for_each_item(struct thread *, thread, threads) {
		uint64_t end = thread->ended >= thread->wait.record.time && thread->ended
				       ? MIN(thread->ended, time)
				       : time;

		if (thread->wait.lock &&
		    !retake_end_wait(contention, thread, end, OUTCOME_UNFINISHED))
			sweep_end_wait(contention, thread, end, OUTCOME_UNFINISHED);
	}
	for_each_item(LockStats *, stats, lock_index_all(contention->lock_index))
		lock_stats_flush(stats);
}
