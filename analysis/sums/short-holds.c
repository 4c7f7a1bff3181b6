/*
 * Decides what the trace gets of each hand-off. The reader needs one only to blame a long wait.
 *
 * While the same long waits are open, each of them has the same share in every hold. The order of
 * those holds does not matter, so the short ones are summed by holder. Whatever the sweep treats
 * specially is kept as it is.
 */
#include "analysis/sums/summarizer-state.h"

/* Summing searches the holders, so a sum is put out when it has this many. */
#define HOLDERS_MAX 256

static void free_sum(void *pointer)
{
	WaitSum *sum = pointer;

	g_array_unref(sum->shares);
	g_free(sum);
}

void short_holds_init(Summarizer *summarizer)
{
	summarizer->holds = g_hash_table_new_full(NULL, NULL, NULL, free_sum);
}

void short_holds_put(Summarizer *summarizer, uint64_t address)
{
	const WaitSum *sum = g_hash_table_lookup(summarizer->holds, GSIZE_TO_POINTER(address));

	if (!sum)
		return;
	summarizer_put(summarizer, *sum);
	g_hash_table_remove(summarizer->holds, GSIZE_TO_POINTER(address));
}

static void put_lengths(Summarizer *summarizer, LockStats *stats)
{
	g_autoptr(GArray) lengths = g_array_new(false, false, sizeof(HistogramCount));

	histogram_list(&stats->awaited_holds, HISTOGRAM_BITS, lengths);
	summarizer_put(summarizer, (WaitSum){ .kind = SUM_HOLD_LENGTHS,
					      .lock = stats->origin.lock,
					      .site = stats->origin.site,
					      .ns = stats->awaited_holds.sum,
					      .handoffs = stats->handoffs,
					      .lengths = lengths });
	stats->handoffs = 0;
	histogram_clear(&stats->awaited_holds);
}

void short_holds_put_all(Summarizer *summarizer)
{
	for_each_value(const WaitSum *, sum, summarizer->holds)
		summarizer_put(summarizer, *sum);
	g_hash_table_remove_all(summarizer->holds);
	for_each_item(LockStats *, stats, lock_index_all(summarizer->sweep->lock_index)) {
		if (stats->handoffs && lock_can_be_summed(&stats->origin.lock))
			put_lengths(summarizer, stats);
	}
}

static void add_to_sum(Summarizer *summarizer, int32_t tid, const struct record *handoff,
		       struct span hold)
{
	void *address = GSIZE_TO_POINTER(handoff->lock.address);
	WaitSum *sum = g_hash_table_lookup(summarizer->holds, address);

	if (!sum) {
		sum = g_new(WaitSum, 1);
		*sum = (WaitSum){ SUM_HOLDS, .lock = handoff->lock, .from = hold.from,
				  .shares = g_array_new(false, false, sizeof(BlameShare)) };
		g_hash_table_insert(summarizer->holds, address, sum);
	}
	sum->to = hold.to;
	blame_shares_add(sum->shares,
			 &(BlameShare){ sweep_cause(handoff), tid, .ns = hold.to - hold.from });
	if (sum->shares->len == HOLDERS_MAX)
		short_holds_put(summarizer, handoff->lock.address);
}

/* Whether the hand-off may be that of the holder whom a long wait found, or has deferred to. */
static bool may_name_first_holder(const Summarizer *summarizer, const struct lock *lock,
				  int32_t tid, const struct record *handoff)
{
	const Waiter *waiter = &summarizer->long_waiter;

	for_each_item(const struct thread *, thread, lock->new_waiters) {
		if (thread->wait.waiter == waiter)
			return true;
	}
	return lock_stats_has_deferred(lock->stats, handoff->holder ?: tid, waiter) ||
	       (handoff->type == RECORD_LATE_HANDOFF &&
		lock_stats_has_deferred(lock->stats, 0, waiter));
}

static bool is_plain(const struct lock *lock, const struct record *handoff)
{
	return handoff->stack != STACK_ID_NONE && !handoff->holder &&
	       !(handoff->lock.flags & LOCK_READER) && !lock->pending->len;
}

/* Returns false if the hand-off has been summed, or can be dropped. */
static bool sum_or_keep(Summarizer *summarizer, int32_t tid, const struct record *handoff)
{
	const struct lock *lock =
		g_hash_table_lookup(summarizer->sweep->locks, &handoff->lock.address);

	if (handoff->flags & RECORD_KEPT || handoff->lock.flags & LOCK_GIVEN_BACK)
		return true;
	/* A wake-up is restored when a long wait ends, because only then are the two paired. */
	if (!lock || !wait_kind_has_holder(lock->stats->origin.lock.kind))
		return false;
	if (may_name_first_holder(summarizer, lock, tid, handoff))
		return true;
	if (handoff->type == RECORD_LATE_HANDOFF)
		return false;

	uint64_t released = MAX(handoff->time, lock->cursor);
	struct span hold = { CLAMP(handoff->since, lock->cursor, released), released };
	bool is_long = hold.to - hold.from >= MIN(summarizer->min_wait_ns, BRIEF_HOLD_NS);
	/* After a flush, a long hold's record can come later than the end of its waits. */
	bool is_late = handoff->time < summarizer->now;

	if (!lock_has_long_waiter(lock))
		return is_long && is_late;
	if (is_long || !is_plain(lock, handoff))
		return true;
	add_to_sum(summarizer, tid, handoff, hold);
	return false;
}

bool short_holds_add(Summarizer *summarizer, int32_t tid, const struct record *handoff)
{
	bool is_kept = sum_or_keep(summarizer, tid, handoff);

	if (is_kept && handoff->type == RECORD_HANDOFF)
		short_holds_put(summarizer, handoff->lock.address);
	return is_kept;
}

static void put_earlier(Summarizer *summarizer, const struct thread_record *handoff,
			int32_t woken_tid)
{
	const struct record *record = &handoff->record;

	summarizer_put(summarizer, (WaitSum){ .kind = SUM_EARLIER_HANDOFF,
					      .tid = handoff->thread.tid,
					      .lock = record->lock,
					      .stack = record->stack,
					      .site = record->site,
					      .from = record->since,
					      .to = record->time,
					      .woken_tid = woken_tid });
}

/* The wait is for the mutex of a condition. It is known only now that its holds had a waiter. */
static void restore_retake(Summarizer *summarizer, const struct record *wait)
{
	GArray *recent = summarizer->sweep->recent_handoffs;

	for (unsigned i = recent->len; i-- > 0;) {
		struct thread_record *handoff = &g_array_index(recent, struct thread_record, i);

		if (handoff->record.time < wait->time)
			return;
		if (handoff->record.lock.address != wait->lock.address ||
		    handoff->record.flags & RECORD_KEPT)
			continue;
		handoff->record.flags |= RECORD_KEPT;
		put_earlier(summarizer, handoff, 0);
	}
}

void short_holds_restore(Summarizer *summarizer, const struct thread *thread)
{
	const struct wait *wait = &thread->wait;
	const struct lock_identity *lock = &wait->lock->stats->origin.lock;

	if (record_is_retake(&wait->record))
		restore_retake(summarizer, &wait->record);
	else if (wait->waker.thread.tid && lock_can_be_summed(lock) &&
		 wait_kind_of(lock->kind)->ended_by == ENDED_BY_WAKER)
		put_earlier(summarizer, &wait->waker, thread->name->tid);
}

void short_holds_restore_open(Summarizer *summarizer, const struct thread *thread)
{
	const struct wait *wait = &thread->wait;

	/* Only a wait that has become one for its mutex is blamed any differently. */
	if (!wait->lock || !wait_kind_of(wait->record.lock.kind)->retakes_mutex ||
	    !lock_can_be_summed(&wait->record.lock))
		return;

	const struct thread_record *wakeup = wakeup_peek(wait);

	if (wakeup)
		put_earlier(summarizer, wakeup, thread->name->tid);
}
