/*
 * Passes single waits and holds to the observers. LockStats has only sums, and splits a wait among
 * all its holders. Here a wait names just one: the longest hold within it.
 */
#include "analysis/waits/sweep.h"

/* A long run of ever shorter holds is rare. Of n random holds, about ln n are kept. */
#define HOLDS_KEPT 64

/* If more waits than this begin or end during one hold, neighbouring steps are merged. */
#define STEPS_MAX 64

static struct span span_of(const Interval *interval)
{
	return (struct span){ interval->from, interval->to };
}

void intervals_notify(const Contention *contention, const Interval *interval)
{
	for (size_t i = 0; i < OBSERVERS_MAX && contention->observers[i].call; i++)
		contention->observers[i].call(interval, contention->observers[i].data);
}

/* Returns how long the selected threads had waited for the lock by @time. */
static WaitingStep step_at(const struct interval_state *state, uint64_t time)
{
	const WaitingStep *first = (const WaitingStep *)state->steps->data;
	const WaitingStep *step = first + state->steps->len - 1;

	if (time >= step->time)
		return (WaitingStep){ time, step->waited_ns +
						    (time - step->time) * state->selected_waiters };
	if (time <= first->time)
		return (WaitingStep){ time, first->waited_ns };
	while (step->time > time)
		step--;
	return (WaitingStep){
		time, step->waited_ns + (unsigned __int128)(step[1].waited_ns - step->waited_ns) *
						(time - step->time) / (step[1].time - step->time)
	};
}

/* Call it before the number of selected waiters changes. */
static void add_step(struct interval_state *state, uint64_t time)
{
	GArray *steps = state->steps;
	WaitingStep step = step_at(state, time);

	if (time <= g_array_index(steps, WaitingStep, steps->len - 1).time)
		return;
	if (steps->len == STEPS_MAX) {
		for (size_t i = 1; i < STEPS_MAX / 2; i++)
			g_array_index(steps, WaitingStep, i) =
				g_array_index(steps, WaitingStep, 2 * i + 1);
		g_array_set_size(steps, STEPS_MAX / 2);
	}
	g_array_append_val(steps, step);
}

void intervals_begin_wait(const struct wait *wait)
{
	struct interval_state *state = &wait->lock->interval_state;

	if (!state->holds) {
		state->holds = g_array_new(false, false, sizeof(Interval));
		state->steps = g_array_new(false, false, sizeof(WaitingStep));
	}
	if (state->waiters++ == 0) {
		state->awaited_since = wait->record.time;
		g_array_set_size(state->holds, 0);
		g_array_append_vals(g_array_set_size(state->steps, 0),
				    &(WaitingStep){ wait->record.time, 0 }, 1);
	}
	state->awaited_since = MIN(state->awaited_since, wait->record.time);
	if (!wait->waiter->left_out) {
		add_step(state, wait->record.time);
		state->selected_waiters++;
	}
}

void intervals_deinit(struct interval_state *state)
{
	g_clear_pointer(&state->holds, g_array_unref);
	g_clear_pointer(&state->steps, g_array_unref);
}

/* Drops the earlier holds that are no longer than @hold, which covers more of every open wait. */
static void keep_hold(struct interval_state *state, const Interval *hold)
{
	unsigned count = MIN(state->holds->len, HOLDS_KEPT - 1);

	for (; count; count--) {
		const Interval *last = &g_array_index(state->holds, Interval, count - 1);

		if (last->to - last->from > hold->to - hold->from)
			break;
	}
	g_array_append_vals(g_array_set_size(state->holds, count), hold, 1);
}

static Interval describe_hold(const struct lock *lock, const ThreadName *holder,
			      const struct record *record, uint64_t time)
{
	const struct interval_state *state = &lock->interval_state;
	uint64_t acquired = record->since ? record->since : state->awaited_since;

	return (Interval){
		.from = MIN(MAX(acquired, state->held_until), time),
		.to = time,
		.stats = lock->stats,
		.address = lock->address,
		.thread = *holder,
		.cause = sweep_cause(record),
		.is_hold = true,
		.is_summed = record->flags & RECORD_SUMMED,
		/* A hold that is repeated for another waiter has new steps, but is shown only once.
		 */
		.is_selected = !(record->flags & RECORD_REPEATED),
	};
}

static void emit_hold(Contention *contention, struct interval_state *state, Interval *hold)
{
	WaitingStep steps[STEPS_MAX + 2];
	unsigned count = 0;
	unsigned passed = 0;

	if (!hold->cause.reader)
		state->held_until = MAX(state->held_until, hold->to);
	if (!state->waiters || hold->to <= MAX(hold->from, state->awaited_since))
		return;
	keep_hold(state, hold);
	if (!hold->unfinished)
		state->released = MAX(state->released, hold->to);

	steps[count++] = step_at(state, MAX(hold->from, state->awaited_since));
	for_each_element(const WaitingStep *, step, state->steps) {
		if (step->time > steps[0].time && step->time < hold->to)
			steps[count++] = *step;
		passed += step->time <= state->held_until;
	}
	steps[count++] = step_at(state, hold->to);
	/* No later hold begins before the last exclusive one ended. */
	if (passed > 1)
		g_array_remove_range(state->steps, 0, passed - 1);

	hold->steps = steps;
	hold->step_count = count;
	hold->is_selected &= steps[count - 1].waited_ns > steps[0].waited_ns;
	intervals_notify(contention, hold);
	hold->steps = NULL;
}

void intervals_end_hold(Contention *contention, struct lock *lock, const ThreadName *holder,
			const struct record *handoff)
{
	if (contention->ignores_holds)
		return;

	Interval hold = describe_hold(lock, holder, handoff, handoff->time);

	hold.unfinished = handoff->flags & RECORD_UNFINISHED || hold.to == contention->filter->to;
	emit_hold(contention, &lock->interval_state, &hold);
}

/* Makes @hold the wait's holder if it covers more than @longest. Returns the larger of the two. */
static uint64_t prefer_if_longer(Interval *wait, const Interval *hold, uint64_t longest)
{
	uint64_t covered = span_overlap(span_of(wait), span_of(hold));

	if (covered <= longest)
		return longest;
	wait->holder = hold->thread;
	wait->holder_cause = hold->cause;
	wait->released = hold->unfinished ? 0 : hold->to;
	return covered;
}

static void find_holder(Contention *contention, const struct wait *wait, Interval *interval,
			enum outcome outcome)
{
	struct interval_state *state = &wait->lock->interval_state;
	uint64_t longest = 0;

	for_each_element(const Interval *, hold, state->holds)
		longest = prefer_if_longer(interval, hold, longest);
	if (outcome == OUTCOME_SUCCEEDED && state->released > interval->from)
		interval->woken = MIN(state->released, interval->to);
	if (wait->waker.thread.tid) {
		Interval open = describe_hold(wait->lock, &wait->waker.thread, &wait->waker.record,
					      interval->to);

		open.unfinished = true;
		longest = prefer_if_longer(interval, &open, longest);
		/* Emit the hold now. With nobody left waiting, its unlock will make no hand-off. */
		if (state->waiters == 1)
			emit_hold(contention, state, &open);
	}
	if (!longest && (wait->record.holder || wait->record.site)) {
		interval->holder = thread_table_name(contention->threads, wait->record.holder);
		interval->holder_cause = (Cause){ .site = wait->record.site };
	}
}

static void find_waker(const struct wait *wait, Interval *interval, enum outcome outcome)
{
	bool succeeded = outcome == OUTCOME_SUCCEEDED;

	if (!succeeded && !wait_kind_is_for_thread(wait->record.lock.kind))
		return;
	interval->holder = wait->waker.thread;
	interval->holder_cause = (Cause){ .stack = wait->waker.record.stack };
	if (succeeded && interval->holder.tid)
		interval->released = CLAMP(wait->waker.record.time, interval->from, interval->to);
	interval->woken = interval->released;
}

static void rank_wait(LockStats *stats, const Interval *wait)
{
	lock_stats_rank_wait(stats,
			     &(WorstWait){ wait->from, wait->to - wait->from, wait->thread,
					   wait->cause.stack, wait->holder, wait->holder_cause,
					   wait->timed_out, wait->unfinished });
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
		.is_selected = !wait->waiter->left_out,
		.holds_other_lock = wait->record.lock.flags & LOCK_HOLDS_OTHER,
		.timed_out = outcome == OUTCOME_TIMED_OUT,
		.unfinished = outcome == OUTCOME_UNFINISHED || time == contention->filter->to,
	};

	if (!lock->interval_state.waiters)
		return;
	if (interval.to > interval.from) {
		if (wait_kind_has_holder(lock->stats->origin.lock.kind))
			find_holder(contention, wait, &interval, outcome);
		else
			find_waker(wait, &interval, outcome);
		if (interval.released == contention->filter->to)
			interval.released = 0;
		if (interval.is_selected)
			rank_wait(lock->stats, &interval);
		intervals_notify(contention, &interval);
	}
	if (interval.is_selected) {
		add_step(&lock->interval_state, time);
		lock->interval_state.selected_waiters--;
	}
	lock->interval_state.waiters--;
}
