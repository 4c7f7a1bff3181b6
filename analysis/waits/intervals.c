/*
 * Single waits and holds, for an observer. The accounts know only sums, and split a wait among all
 * its holders; here a wait names the longest hold within it.
 */
#include "analysis/waits/sweep.h"

/* Holds that keep getting shorter are rare: of n at random, about ln n are kept. */
#define HOLDS_KEPT 64

static struct span span_of(const Interval *interval)
{
	return (struct span){ interval->from, interval->to };
}

static Interval *hold_at(const struct observed *observed, unsigned index)
{
	return &g_array_index(observed->holds, Interval, index);
}

void intervals_begin_wait(const struct wait *wait)
{
	struct observed *observed = &wait->lock->observed;

	if (wait->waiter->left_out)
		return;
	if (!observed->holds)
		observed->holds = g_array_new(false, false, sizeof(Interval));
	if (observed->waiters++ == 0) {
		observed->awaited_since = wait->record.time;
		g_array_set_size(observed->holds, 0);
	}
	observed->awaited_since = MIN(observed->awaited_since, wait->record.time);
}

/* A hold that is longer than an earlier one covers more of every wait that is still open. */
static void keep(struct observed *observed, const Interval *hold)
{
	unsigned count = MIN(observed->holds->len, HOLDS_KEPT - 1);

	for (; count; count--) {
		const Interval *last = hold_at(observed, count - 1);

		if (last->to - last->from > hold->to - hold->from)
			break;
	}
	g_array_append_vals(g_array_set_size(observed->holds, count), hold, 1);
}

static Interval describe_hold(const struct lock *lock, const ThreadName *holder,
			      const struct record *record, uint64_t time)
{
	const struct observed *observed = &lock->observed;
	uint64_t acquired = record->since ? record->since : observed->awaited_since;

	return (Interval){
		.from = MIN(MAX(acquired, observed->held_until), time),
		.to = time,
		.stats = lock->stats,
		.address = lock->address,
		.thread = *holder,
		.cause = sweep_cause(record),
		.is_hold = true,
	};
}

static void show_hold(Contention *contention, struct observed *observed, const Interval *hold)
{
	if (!hold->cause.reader)
		observed->held_until = MAX(observed->held_until, hold->to);
	if (!observed->waiters || hold->to <= MAX(hold->from, observed->awaited_since))
		return;
	keep(observed, hold);
	contention->observer(hold, contention->observer_data);
}

void intervals_end_hold(Contention *contention, struct lock *lock, const ThreadName *holder,
			const struct record *handoff)
{
	Interval hold = describe_hold(lock, holder, handoff, handoff->time);

	hold.unfinished = handoff->flags & RECORD_UNFINISHED || hold.to == contention->filter->to;
	show_hold(contention, &lock->observed, &hold);
}

/* Returns how much of @wait the hold that it now names covers. */
static uint64_t weigh(Interval *wait, const Interval *hold, uint64_t most)
{
	uint64_t covered = span_overlap(span_of(wait), span_of(hold));

	if (covered <= most)
		return most;
	wait->holder = hold->thread;
	wait->holder_cause = hold->cause;
	wait->released = hold->unfinished ? 0 : hold->to;
	return covered;
}

static void name_holder(Contention *contention, const struct wait *wait, Interval *interval)
{
	struct observed *observed = &wait->lock->observed;
	uint64_t most = 0;

	for (unsigned i = 0; i < observed->holds->len; i++)
		most = weigh(interval, hold_at(observed, i), most);
	if (wait->waker.thread.tid) {
		Interval open = describe_hold(wait->lock, &wait->waker.thread, &wait->waker.record,
					      interval->to);

		open.unfinished = true;
		most = weigh(interval, &open, most);
		/* With nobody left waiting, its unlock will make no hand-off. */
		if (observed->waiters == 1)
			show_hold(contention, observed, &open);
	}
	if (!most && (wait->record.holder || wait->record.site)) {
		interval->holder = thread_table_name(contention->threads, wait->record.holder);
		interval->holder_cause = (Cause){ .site = wait->record.site };
	}
}

static void name_waker(const struct wait *wait, Interval *interval, enum outcome outcome)
{
	bool served = outcome == OUTCOME_SUCCEEDED;

	if (!served && !wait_kind_is_for_thread(wait->record.lock.kind))
		return;
	interval->holder = wait->waker.thread;
	interval->holder_cause = (Cause){ .stack = wait->waker.record.stack };
	if (served && interval->holder.tid)
		interval->released = CLAMP(wait->waker.record.time, interval->from, interval->to);
}

void intervals_end_wait(Contention *contention, const struct thread *thread, uint64_t time,
			enum outcome outcome)
{
	const struct wait *wait = &thread->wait;
	struct lock *lock = wait->lock;
	Interval interval = {
		.from = wait->record.time,
		.to = time,
		.stats = lock->stats,
		.address = lock->address,
		.thread = *thread->name,
		.cause = { .reader = wait->waiter->reader, .stack = wait->waiter->stack },
		.timed_out = outcome == OUTCOME_TIMED_OUT,
		.unfinished = outcome == OUTCOME_UNFINISHED || time == contention->filter->to,
	};

	if (wait->waiter->left_out || !lock->observed.waiters)
		return;
	if (interval.to > interval.from) {
		if (wait_kind_has_holder(lock->stats->origin.lock.kind))
			name_holder(contention, wait, &interval);
		else
			name_waker(wait, &interval, outcome);
		if (interval.released == contention->filter->to)
			interval.released = 0;
		contention->observer(&interval, contention->observer_data);
	}
	lock->observed.waiters--;
}
