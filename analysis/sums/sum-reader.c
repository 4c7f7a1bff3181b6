#include "analysis/sums/sum-reader.h"

#include "analysis/sums/wait-sum.h"
#include "analysis/waits/sweep.h"
#include "weft/clock.h"

/* This is far beyond any real sum. It keeps a damaged one from overflowing. */
#define SPAN_MAX_NS (3600 * NS_PER_S)

struct SumReader {
	Contention *contention;
	ReorderBuffer *steps;
	GQueue sums; /* One for each STEP_SUM in @steps, in order. */
	SumTotals totals;
};

/* The state of spreading one sum's waits over its time. */
struct spread {
	const WaitSum *sum;
	LockStats *stats;
	Interval wait; /* The members that all the waits share. */
	uint64_t waits;
	uint64_t listed_ns; /* The total of the listed lengths, which are rounded up. */
	uint64_t wake_up_ns;
	unsigned share;     /* The share that the waits have reached. */
	uint64_t shared_ns; /* The total of the shares before it, without those of waking up. */
	uint64_t selected_waits;
	uint64_t selected_ns;
};

static uint64_t count_waits(const WaitSum *sum)
{
	uint64_t waits = 0;

	for_each_element(const HistogramCount *, length, sum->lengths)
		waits += MIN(length->count, SUM_WAITS_MAX + 1);
	return waits;
}

/* Gives the wait the holder or waker whose turn it is, so that each gets its share of the waits. */
static void choose_holder(const Contention *contention, struct spread *spread, uint64_t middle_ns,
			  Interval *wait)
{
	const WaitSum *sum = spread->sum;
	uint64_t target_ns = prorate(sum->ns - spread->wake_up_ns, middle_ns, sum->ns);

	for (; spread->share < sum->shares->len; spread->share++) {
		const BlameShare *share = &g_array_index(sum->shares, BlameShare, spread->share);
		uint64_t ns = share->cause.kind == CAUSE_WAKE_UP ? 0 : share->ns;

		if (spread->shared_ns + ns <= target_ns) {
			spread->shared_ns += ns;
			continue;
		}
		if (share->cause.kind != CAUSE_THREAD)
			return;
		wait->holder = thread_table_name(contention->threads, share->tid);
		wait->holder_cause = share->cause;
		break;
	}
	wait->woken = wait->to - prorate(wait->to - wait->from, spread->wake_up_ns, sum->ns);
}

static void add_wait(Contention *contention, struct spread *spread, Interval *wait,
		     uint64_t listed_ns)
{
	const Filter *filter = contention->filter;
	uint64_t whole_ns = wait->to - wait->from;

	wait->from = filter_clip(filter, wait->from);
	wait->to = filter_clip(filter, wait->to);
	wait->woken = wait->woken ? filter_clip(filter, wait->woken) : 0;
	wait->is_selected = wait->is_selected && filter_has_time(filter, wait->from) &&
			    filter_has_span(filter, wait->thread.tid, wait->from);

	uint64_t ns = wait->to - wait->from;
	Histogram *durations = &spread->stats->durations;

	if (!ns)
		return;
	intervals_notify(contention, wait);
	if (!wait->is_selected)
		return;
	listed_ns = ns == whole_ns ? listed_ns : ns;
	histogram_count(durations, listed_ns, 1);
	durations->sum += ns;
	durations->max = MAX(durations->max, listed_ns);
	spread->stats->timeouts += wait->timed_out;
	spread->selected_waits++;
	spread->selected_ns += ns;
}

static void spread_waits(Contention *contention, struct spread *spread)
{
	const WaitSum *sum = spread->sum;
	uint64_t pauses_ns = sum->to - sum->from - sum->ns;
	uint64_t index = 0, listed_ns = 0, placed_ns = 0;

	for_each_element(const HistogramCount *, length, sum->lengths) {
		for (uint64_t i = 0; i < length->count; i++, index++) {
			uint64_t paused =
				sum->from + prorate(pauses_ns, 2 * index + 1, 2 * spread->waits);
			uint64_t before_ns = placed_ns;
			Interval wait = spread->wait;

			/* Each wait gets at least a nanosecond, or it would not count. */
			listed_ns += length->value;
			placed_ns = index + 1 +
				    prorate(sum->ns - spread->waits, listed_ns - index - 1,
					    spread->listed_ns - spread->waits);
			wait.from = paused + before_ns;
			wait.to = paused + placed_ns;
			wait.timed_out = spread->waits - index <= sum->timeouts;
			if (!wait.timed_out)
				choose_holder(contention, spread, (before_ns + placed_ns) / 2,
					      &wait);
			add_wait(contention, spread, &wait, length->value);
		}
	}
}

/* Adds the selected part of the sum to the lock's totals. */
static void add_totals(Contention *contention, const struct spread *spread)
{
	const WaitSum *sum = spread->sum;
	Waiter *waiter = lock_stats_waiter(
		spread->stats, &(Waiter){ sum->stack, .reader = spread->wait.cause.reader,
					  .retakes = sum->retakes });
	uint64_t shared_ns = 0, blamed_ns = 0;

	waiter->waits += spread->selected_waits;
	waiter->wait_ns += spread->selected_ns;
	waiter->retake_ns += prorate(sum->retake_ns, spread->selected_ns, sum->ns);
	waiter->overtakes += prorate(sum->overtakes, spread->selected_ns, sum->ns);
	thread_set_add(&waiter->threads, &spread->wait.thread);
	spread->stats->has_uncounted |= sum->has_other_locks;
	for_each_element(const BlameShare *, share, sum->shares) {
		ThreadName holder = thread_table_name(contention->threads, share->tid);

		shared_ns += share->ns;

		uint64_t ns = prorate(shared_ns, spread->selected_ns, sum->ns) - blamed_ns;

		blamed_ns += ns;
		if (share->is_deferred)
			lock_stats_defer(spread->stats, &holder, share->cause.site, waiter, ns);
		else
			lock_stats_blame(spread->stats, share->cause, &holder, waiter, ns);
	}
}

static bool crosses_selection(const Filter *filter, const WaitSum *sum)
{
	struct span run = { sum->from - sum->before_ns, sum->to + sum->after_ns };
	uint64_t selected_ns = filter_measure(filter, sum->tid, run.from, run.to);

	/* Waits that fill all of their time are where they seem to be. */
	return selected_ns && selected_ns < run.to - run.from && sum->ns < run.to - run.from;
}

static void read_waits(SumReader *reader, const WaitSum *sum, unsigned flags)
{
	Contention *contention = reader->contention;
	const struct thread *thread = sweep_thread(contention, sum->tid);
	struct record first = { .flags = flags, .stack = sum->site, .lock = sum->lock };
	struct spread spread = { sum, sweep_get_lock(contention, &first)->stats,
				 .waits = count_waits(sum) };

	first.stack = sum->stack;
	spread.wait = (Interval){
		.stats = spread.stats,
		.address = sum->lock.address,
		.thread = *thread->name,
		.cause = { .reader = !!(sum->lock.flags & LOCK_READER), .stack = sum->stack },
		.is_selected = !sweep_leaves_out(contention, thread, &first),
		.holds_other_lock = sum->lock.flags & LOCK_HOLDS_OTHER,
		.is_summed = true,
	};
	for_each_element(const HistogramCount *, length, sum->lengths)
		spread.listed_ns += length->value * length->count;
	for_each_element(const BlameShare *, share, sum->shares) {
		spread.wake_up_ns += share->cause.kind == CAUSE_WAKE_UP ? share->ns : 0;
		spread.stats->released_by_others |= share->cause.release == RELEASE_BY_OTHER_THREAD;
	}
	spread_waits(contention, &spread);
	if (spread.selected_waits)
		add_totals(contention, &spread);
	reader->totals.waits += spread.selected_waits;
	reader->totals.wait_ns += spread.selected_ns;
	if (spread.wait.is_selected && crosses_selection(contention->filter, sum)) {
		reader->totals.doubtful_waits += spread.waits;
		reader->totals.doubtful_ns += sum->ns;
	}
}

static uint64_t total_of(const GArray *shares)
{
	uint64_t ns = 0;

	for_each_element(const BlameShare *, share, shares)
		ns += MIN(share->ns, SPAN_MAX_NS + 1);
	return ns;
}

/* The holders take turns, with the time in which the lock was free spread between them. */
static void read_holds(Contention *contention, const WaitSum *sum, int16_t gaps)
{
	struct lock *lock = g_hash_table_lookup(contention->locks, &sum->lock.address);
	uint64_t total_ns = total_of(sum->shares);
	uint64_t held_ns = 0;

	if (!lock || !wait_kind_has_holder(lock->stats->origin.lock.kind))
		return;
	for_each_element(const BlameShare *, share, sum->shares) {
		held_ns += share->ns;

		uint64_t released = sum->from + prorate(sum->to - sum->from, held_ns, total_ns);
		struct record handoff = {
			.type = RECORD_HANDOFF,
			.flags = RECORD_SUMMED,
			.status = gaps,
			.time = filter_clip(contention->filter, released),
			.since = filter_clip(contention->filter, released - share->ns),
			.stack = share->cause.stack,
			.site = share->cause.site,
			.lock = sum->lock,
		};

		handoff_add(contention, lock, sweep_thread(contention, share->tid), &handoff);
	}
}

static void read_hold_lengths(Contention *contention, const WaitSum *sum)
{
	LockStats *stats =
		lock_index_find(contention->lock_index, &sum->lock, ORIGIN_CONTENDED, sum->site);

	if (!filter_has_time(contention->filter, sum->time))
		return;
	stats->handoffs += sum->handoffs;
	stats->awaited_holds.sum += sum->ns;
	for_each_element(const HistogramCount *, length, sum->lengths) {
		histogram_count(&stats->awaited_holds, length->value, length->count);
		stats->awaited_holds.max = MAX(stats->awaited_holds.max, length->value);
	}
}

static void read_earlier_handoff(Contention *contention, const WaitSum *sum, int16_t gaps)
{
	struct thread_record handoff = {
		*sweep_thread(contention, sum->tid)->name,
		{ .type = RECORD_HANDOFF,
		  .status = gaps,
		  .time = filter_clip(contention->filter, sum->to),
		  .since = sum->from ? filter_clip(contention->filter, sum->from) : 0,
		  .stack = sum->stack,
		  .site = sum->site,
		  .lock = sum->lock },
	};
	struct thread *woken =
		sum->woken_tid ? sweep_find_thread(contention, sum->woken_tid) : NULL;

	if (!sum->woken_tid)
		retake_keep_handoff(contention, &handoff);
	else if (woken && woken->wait.lock && woken->wait.lock->address == sum->lock.address)
		woken->wait.waker = handoff;
}

static void on_step(StepKind kind, int32_t tid, const struct record *step, void *data)
{
	SumReader *reader = data;

	if (kind != STEP_SUM) {
		step_apply(reader->contention, kind, tid, step);
		return;
	}

	WaitSum *sum = g_queue_pop_head(&reader->sums);

	if (sum->kind == SUM_WAITS)
		read_waits(reader, sum, step->flags);
	else if (sum->kind == SUM_HOLDS)
		read_holds(reader->contention, sum, step->status);
	else if (sum->kind == SUM_HOLD_LENGTHS)
		read_hold_lengths(reader->contention, sum);
	else
		read_earlier_handoff(reader->contention, sum, step->status);
	wait_sum_free(sum);
}

SumReader *sum_reader_new(Contention *contention, ReorderBuffer *steps)
{
	SumReader *reader = g_new(SumReader, 1);

	*reader = (SumReader){ contention, steps, .sums = G_QUEUE_INIT };
	contention->has_sums = true;
	reorder_buffer_divert(steps, on_step, reader);
	return reader;
}

void sum_reader_free(SumReader *reader)
{
	g_queue_clear_full(&reader->sums, (GDestroyNotify)wait_sum_free);
	g_free(reader);
}

static bool has_valid_waits(const WaitSum *sum)
{
	uint64_t waits = count_waits(sum);

	for_each_element(const HistogramCount *, length, sum->lengths) {
		if (!length->value || length->value > sum->ns)
			return false;
	}
	return waits && waits <= MIN(sum->ns, SUM_WAITS_MAX) && sum->ns <= sum->to - sum->from &&
	       total_of(sum->shares) <= sum->ns && sum->before_ns < MIN(sum->from, SPAN_MAX_NS) &&
	       sum->after_ns <= SPAN_MAX_NS;
}

static bool is_valid(const WaitSum *sum)
{
	if (sum->kind != SUM_WAITS && sum->kind != SUM_HOLDS)
		return true;
	if (sum->from > sum->to || sum->to - sum->from > SPAN_MAX_NS)
		return false;
	return sum->kind == SUM_WAITS ? has_valid_waits(sum)
				      : total_of(sum->shares) <= sum->to - sum->from;
}

bool sum_reader_add(SumReader *reader, const uint8_t *bytes, size_t size, unsigned flags,
		    uint64_t *earliest)
{
	g_autoptr(GPtrArray) sums = g_ptr_array_new_with_free_func((GDestroyNotify)wait_sum_free);

	if (!wait_sums_decode(bytes, size, sums))
		return false;
	for_each_item(const WaitSum *, sum, sums) {
		if (!is_valid(sum))
			return false;
	}
	g_ptr_array_set_free_func(sums, NULL);
	for_each_item(WaitSum *, sum, sums) {
		struct record step = { .flags = flags, .time = sum->time };

		if (sum->kind == SUM_WAITS)
			*earliest = MIN(*earliest, sum->from - sum->before_ns);
		g_queue_push_tail(&reader->sums, sum);
		reorder_buffer_add(reader->steps, STEP_SUM, 0, &step);
	}
	return true;
}

SumTotals sum_reader_totals(const SumReader *reader)
{
	return reader->totals;
}
