/*
 * Splits each wait for a lock among all the holders that overlapped it.
 *
 * A hold is known only when it ends, from its hand-off. So each wait has a cursor, and all of its
 * time before the cursor has been blamed. A hand-off blames its own span on its holder. It blames
 * the time between the cursor and that span, when the lock was free, on waking up.
 *
 * Such time at the very start of a wait is different, because a wait always begins while the lock
 * is held. The first holder's hand-off is then missing, and may still come late.
 */
#include "analysis/waits/sweep.h"

#define CHAIN_LENGTH_MAX 64

static uint64_t stalled_within(const struct thread *thread, struct span span)
{
	uint64_t total = 0;

	for (unsigned i = 0; i < MIN(thread->stall_count, INTERRUPTIONS_KEPT); i++)
		total += span_overlap(span, thread->stalls[i]);
	return MIN(total, span.to - span.from);
}

static void blame(struct lock *lock, CauseKind kind, Waiter *waiter, uint64_t ns)
{
	if (ns && !waiter->left_out)
		lock_stats_blame(lock->stats, (Cause){ .kind = kind }, NULL, waiter, ns);
}

/*
 * Returns the cause of the time between two known holds. For a shared lock that could not be
 * matched with other processes, their holds lie there too.
 */
static CauseKind gap_cause(const struct lock *lock)
{
	const struct lock_identity *identity = &lock->stats->origin.lock;

	return identity->flags & LOCK_SHARED && !identity->generation ? CAUSE_UNKNOWN
								      : CAUSE_WAKE_UP;
}

/* Returns the holder's @age-th newest wait for another lock, or NULL if it ended before @span. */
static const struct root_cause *nested_wait_within(const struct thread *holder,
						   const struct record *handoff, unsigned age,
						   struct span span)
{
	if (handoff->flags & RECORD_SUMMED ||
	    age > MIN(holder->nested_wait_count, INTERRUPTIONS_KEPT))
		return NULL;

	const struct root_cause *nested =
		&holder->nested_waits[(holder->nested_wait_count - age) % INTERRUPTIONS_KEPT];

	return nested->span.to > span.from ? nested : NULL;
}

/*
 * A thread records the end of its wait a moment after it has the lock. That moment is a part of its
 * hold, and no wait for another lock.
 */
static uint64_t nested_overlap(const struct lock *lock, const struct root_cause *nested,
			       struct span span)
{
	return nested->address == lock->address ? 0 : span_overlap(span, nested->span);
}

/* Blames a group's wait during @span on a hold, except while weft stalled the holder. */
static void blame_hold(struct lock *lock, const struct thread *holder, const struct record *handoff,
		       struct waiter_group group, struct span span)
{
	bool is_deferred =
		handoff->stack == STACK_ID_NONE && !(handoff->flags & RECORD_HOLDER_DIED);

	if (group.waiter->left_out && !is_deferred)
		return;

	/* The holds of a sum lay around the holder's stalls, and not where @span puts them. */
	uint64_t stalled = handoff->flags & RECORD_SUMMED ? 0 : stalled_within(holder, span);
	uint64_t rest = span.to - span.from - stalled;
	const struct root_cause *nested;

	blame(lock, CAUSE_WEFT, group.waiter, stalled * group.size);
	if (is_deferred) {
		lock_stats_defer(lock->stats, holder->name, handoff->site, group.waiter,
				 rest * group.size);
		return;
	}
	for (unsigned age = 1; (nested = nested_wait_within(holder, handoff, age, span)); age++) {
		uint64_t ns = MIN(rest, nested_overlap(lock, nested, span));
		Blame key = { sweep_cause(handoff), nested->chain, .waiter = group.waiter };

		lock_stats_blame_chain(lock->stats, key, holder->name, &nested->thread,
				       ns * group.size);
		rest -= ns;
	}
	lock_stats_blame(lock->stats, sweep_cause(handoff), holder->name, group.waiter,
			 rest * group.size);
}

/* Notes the root cause of a hold, in case one of its waiters turns out to hold another lock. */
static void note_root_cause(struct lock *lock, const struct thread *holder,
			    const struct record *handoff, struct span span)
{
	const struct root_cause *nested;

	lock->latest = (struct root_cause){ span,
					    { NULL, lock->stats, sweep_cause(handoff) },
					    .thread = *holder->name };
	for (unsigned age = 1; (nested = nested_wait_within(holder, handoff, age, span)); age++) {
		if (nested_overlap(lock, nested, span) > (span.to - span.from) / 2)
			lock->latest = (struct root_cause){ span, nested->chain,
							    .thread = nested->thread };
	}
	if (span.to - span.from > lock->longest.span.to - lock->longest.span.from)
		lock->longest = lock->latest;
}

static void add_nested_wait(struct thread *thread, struct span span, struct root_cause root)
{
	root.span = span;
	root.address = thread->wait.lock->address;
	root.chain.lock = thread->wait.lock->stats;
	thread->nested_waits[thread->nested_wait_count++ % INTERRUPTIONS_KEPT] = root;
}

static void blame_own_gap(const struct thread *thread, struct span span)
{
	const struct wait *wait = &thread->wait;
	uint64_t stalled = stalled_within(thread, span);

	blame(wait->lock, CAUSE_WEFT, wait->waiter, stalled);
	blame(wait->lock, gap_cause(wait->lock), wait->waiter, span.to - span.from - stalled);
}

static void defer_to_first_holder(Contention *contention, const struct thread *thread,
				  struct span span)
{
	const struct wait *wait = &thread->wait;
	ThreadName holder = thread_table_name(contention->threads, wait->record.holder);
	/* A thread records its wait before it blocks, and the lock may be free by then. */
	uint64_t stalled = stalled_within(thread, span);

	blame(wait->lock, CAUSE_WEFT, wait->waiter, stalled);
	lock_stats_defer(wait->lock->stats, &holder, wait->record.site, wait->waiter,
			 span.to - span.from - stalled);
}

static void resize_group(struct lock *lock, Waiter *waiter, int change)
{
	unsigned i = 0;

	while (i < lock->waiter_groups->len &&
	       g_array_index(lock->waiter_groups, struct waiter_group, i).waiter != waiter)
		i++;
	if (i == lock->waiter_groups->len)
		g_array_append_vals(lock->waiter_groups, &(struct waiter_group){ waiter, 0 }, 1);
	if ((g_array_index(lock->waiter_groups, struct waiter_group, i).size += change) == 0)
		g_array_remove_index_fast(lock->waiter_groups, i);
}

/* Takes the waits that are unconfirmed since a gap out of their groups, as they may have ended. */
static void ungroup_unconfirmed(Contention *contention, struct lock *lock, int16_t gaps)
{
	g_autoptr(GPtrArray) threads = lock->waiter_groups->len ? sweep_threads(contention) : NULL;

	lock->gaps = gaps;
	for (unsigned i = threads ? threads->len : 0; i-- > 0;) {
		struct thread *thread = threads->pdata[i];
		struct wait *wait = &thread->wait;

		if (wait->lock != lock || wait->is_new || wait->gaps >= gaps)
			continue;
		resize_group(lock, wait->waiter, -1);
		wait->is_new = wait->first_holder_blamed = true;
		wait->cursor = lock->cursor;
		g_ptr_array_add(lock->new_waiters, thread);
	}
}

/* Returns true if the wait is unconfirmed since a gap. It keeps the hand-off for a confirmation. */
static bool skip_if_unconfirmed(struct wait *wait, const struct thread *holder,
				const struct record *handoff)
{
	if (wait->gaps >= handoff->status)
		return false;
	if (!wait->missed_until)
		wait->missed = (struct thread_record){ *holder->name, *handoff };
	wait->missed_until = MAX(wait->missed_until, handoff->time);
	return true;
}

void handoff_catch_up(Contention *contention, struct wait *wait)
{
	const struct record *handoff = &wait->missed.record;
	uint64_t until = wait->missed_until;

	wait->missed_until = 0;
	if (!wait->is_new || until <= wait->cursor)
		return;

	struct span hold = { MAX(handoff->since, wait->cursor), MAX(handoff->time, wait->cursor) };

	hold.from = MIN(hold.from, hold.to);
	blame_hold(wait->lock, sweep_thread(contention, wait->missed.thread.tid), handoff,
		   (struct waiter_group){ wait->waiter, 1 }, hold);
	blame(wait->lock, CAUSE_UNKNOWN, wait->waiter,
	      until - wait->cursor - (hold.to - hold.from));
	wait->cursor = until;
	wait->first_holder_blamed = true;
}

void handoff_blame(Contention *contention, struct lock *lock, const struct thread *holder,
		   const struct record *handoff)
{
	if (handoff->status > lock->gaps)
		ungroup_unconfirmed(contention, lock, handoff->status);

	uint64_t released = MAX(handoff->time, lock->cursor);
	uint64_t acquired = CLAMP(handoff->since, lock->cursor, released);
	uint64_t earliest = lock->waiter_groups->len ? acquired : released;

	for_each_element(const struct waiter_group *, group, lock->waiter_groups) {
		blame(lock, gap_cause(lock), group->waiter,
		      (acquired - lock->cursor) * group->size);
		blame_hold(lock, holder, handoff, *group, (struct span){ acquired, released });
	}
	lock->cursor = released;

	/* This goes backwards, because the waits that this hold overlapped move to a group. */
	for (unsigned i = lock->new_waiters->len; i-- > 0;) {
		struct thread *thread = lock->new_waiters->pdata[i];
		struct wait *wait = &thread->wait;

		if (wait->cursor > released || skip_if_unconfirmed(wait, holder, handoff))
			continue;

		struct span before = { wait->cursor,
				       CLAMP(handoff->since, wait->cursor, released) };

		/*
		 * If this is the holder that the wait found, it had the lock from the wait's start,
		 * although it read the clock later.
		 */
		if (wait->first_holder_blamed)
			blame_own_gap(thread, before);
		else if (wait->record.holder == holder->name->tid)
			before.to = before.from;
		else if (before.to > before.from)
			defer_to_first_holder(contention, thread, before);
		blame_hold(lock, holder, handoff, (struct waiter_group){ wait->waiter, 1 },
			   (struct span){ before.to, released });
		earliest = MIN(earliest, before.to);
		wait->is_new = false;
		resize_group(lock, wait->waiter, 1);
		g_ptr_array_remove_index_fast(lock->new_waiters, i);
	}
	if (!contention->ignores_holds)
		note_root_cause(lock, holder, handoff, (struct span){ earliest, released });
}

/* A late hand-off explains only the start of waits whose first holder has not been blamed. */
static void blame_late(Contention *contention, struct lock *lock, const struct thread *holder,
		       const struct record *handoff)
{
	struct record hold = *handoff;

	hold.since = handoff->time;
	for_each_item(struct thread *, thread, lock->new_waiters) {
		struct wait *wait = &thread->wait;
		struct span span = { wait->cursor, handoff->time };

		if (wait->first_holder_blamed || span.from > span.to ||
		    (wait->record.holder && wait->record.holder != holder->name->tid) ||
		    wait->gaps < handoff->status)
			continue;
		blame_hold(lock, holder, handoff, (struct waiter_group){ wait->waiter, 1 }, span);
		note_root_cause(lock, holder, handoff, span);
		wait->cursor = handoff->time;
		wait->first_holder_blamed = true;
		hold.since = MIN(hold.since, span.from);
	}
	if (hold.since < hold.time)
		intervals_end_hold(contention, lock, holder->name, &hold);
	lock_stats_resolve(lock->stats, holder->name, sweep_cause(handoff), true);
}

static void count_handoff(const Contention *contention, const struct lock *lock,
			  const struct record *handoff)
{
	/* The sums count every hand-off, including those that the trace has too. */
	if (contention->has_sums && lock_can_be_summed(&lock->stats->origin.lock))
		return;
	/* A hand-off outside the selected time has been cut to nothing. */
	if (!sweep_is_awaited(lock) || handoff->flags & RECORD_REPEATED ||
	    handoff->since >= handoff->time)
		return;
	lock->stats->handoffs++;
	if (handoff->since)
		histogram_add(&lock->stats->awaited_holds, handoff->time - handoff->since);
}

void handoff_add(Contention *contention, struct lock *lock, struct thread *holder,
		 const struct record *handoff)
{
	bool late = handoff->type == RECORD_LATE_HANDOFF;

	if (!late) {
		count_handoff(contention, lock, handoff);
		intervals_end_hold(contention, lock, holder->name, handoff);
	}
	if (handoff->lock.flags & LOCK_READER && !late) {
		readers_add(contention, lock, &(struct thread_record){ *holder->name, *handoff });
		return;
	}
	readers_flush(contention, lock);
	if (late) {
		blame_late(contention, lock, holder, handoff);
		return;
	}
	/* Waiters that timed out during this hold have deferred their blame until now. */
	if (handoff->stack != STACK_ID_NONE)
		lock_stats_resolve(lock->stats, holder->name, sweep_cause(handoff), false);
	handoff_blame(contention, lock, holder, handoff);
}

/* Finds who had the lock when a wait failed, from the last checkpoint or the wait's own record. */
static bool find_last_holder(const Contention *contention, const struct wait *wait, uint64_t after,
			     struct thread_record *hold)
{
	bool found = false;

	/*
	 * Prefer a live holder, because the lock of an exited one may have been released for it. Of
	 * recursive holds, prefer the outermost, which is listed first.
	 */
	for (unsigned i = contention->holds->len; i-- > 0;) {
		const struct thread_record *listed =
			&g_array_index(contention->holds, struct thread_record, i);

		if (!sweep_blocks(listed, wait) || listed->record.time < after ||
		    (found && listed->record.lock.flags & LOCK_ABANDONED))
			continue;
		*hold = *listed;
		found = true;
	}
	if (found || !sweep_has_first_holder(wait) || !wait->record.site)
		return found;
	*hold = (struct thread_record){ thread_table_name(contention->threads, wait->record.holder),
					{ .site = wait->record.site } };
	return true;
}

static uint64_t cursor_of(const struct wait *wait)
{
	return wait->is_new ? wait->cursor : wait->lock->cursor;
}

static void blame_last_holder(Contention *contention, const struct wait *wait,
			      struct thread_record *hold, struct span span, enum outcome outcome)
{
	bool from_start = sweep_has_first_holder(wait);
	uint64_t acquired = from_start ? span.from : CLAMP(hold->record.since, span.from, span.to);

	blame(wait->lock, gap_cause(wait->lock), wait->waiter, acquired - span.from);
	/* A hold that outlasts the trace will have no hand-off, so its blame is not deferred. */
	hold->record.stack = outcome == OUTCOME_UNFINISHED ? hold->record.stack ?: hold->record.site
							   : STACK_ID_NONE;
	blame_hold(wait->lock, sweep_thread(contention, hold->thread.tid), &hold->record,
		   (struct waiter_group){ wait->waiter, 1 }, (struct span){ acquired, span.to });
}

static struct root_cause find_root_cause(const struct lock *lock, struct span wait)
{
	uint64_t by_latest = span_overlap(lock->latest.span, wait);
	uint64_t by_longest = span_overlap(lock->longest.span, wait);
	Chain unknown = { .root_lock = lock->stats, .root.kind = CAUSE_UNKNOWN };

	if (!by_latest && !by_longest)
		return (struct root_cause){ .chain = unknown };
	return by_longest > by_latest ? lock->longest : lock->latest;
}

uint64_t handoff_end_wait(Contention *contention, struct thread *thread, uint64_t time,
			  enum outcome outcome)
{
	struct wait *wait = &thread->wait;
	struct lock *lock = wait->lock;

	readers_flush(contention, lock);

	struct span rest = { cursor_of(wait), MAX(cursor_of(wait), time) };
	struct span entire = { wait->record.time, rest.to };

	if (outcome != OUTCOME_SUCCEEDED &&
	    find_last_holder(contention, wait, rest.from, &wait->waker))
		blame_last_holder(contention, wait, &wait->waker, rest, outcome);
	else if (sweep_has_first_holder(wait))
		defer_to_first_holder(contention, thread, rest);
	else if (outcome == OUTCOME_SUCCEEDED)
		blame_own_gap(thread, rest);
	else
		blame(lock, CAUSE_UNKNOWN, wait->waiter, rest.to - rest.from);

	if (outcome != OUTCOME_UNFINISHED)
		add_nested_wait(thread, entire, find_root_cause(lock, entire));
	if (wait->is_new)
		g_ptr_array_remove_fast(lock->new_waiters, thread);
	else
		resize_group(lock, wait->waiter, -1);
	return rest.to;
}

static const struct wait *lock_wait_of(const Contention *contention, int32_t tid)
{
	const struct thread *thread = sweep_find_thread(contention, tid);
	const struct wait *wait = thread && thread->wait.lock ? &thread->wait : NULL;

	return wait && wait_kind_has_holder(wait->record.lock.kind) ? wait : NULL;
}

void handoff_trace_open_chains(Contention *contention, uint64_t time)
{
	g_autoptr(GPtrArray) threads = sweep_threads(contention);

	for_each_item(struct thread *, thread, threads) {
		const struct wait *wait = lock_wait_of(contention, thread->name->tid);
		struct thread_record hold;

		/* A chain that does not end is a deadlock, and has no root cause. */
		for (int length = 0; wait && length < CHAIN_LENGTH_MAX; length++) {
			if (!find_last_holder(contention, wait, cursor_of(wait), &hold))
				break;
			hold.record.stack = hold.record.stack ?: hold.record.site;

			Chain chain = { NULL, wait->lock->stats, sweep_cause(&hold.record) };

			wait = lock_wait_of(contention, hold.thread.tid);
			if (!wait)
				add_nested_wait(thread,
						(struct span){ thread->wait.record.time, time },
						(struct root_cause){ .chain = chain,
								     .thread = hold.thread });
		}
	}
}
