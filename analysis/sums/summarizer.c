#include "analysis/profile/tables.h"
#include "analysis/sums/summarizer-state.h"

/* Two conversions of one moment into nanoseconds differ by less than this. */
#define CONVERSION_ERROR_NS (10 * NS_PER_US)

/* A thread's latest wait, which is held back from the sweep until it is known to be long or short.
 */
struct arrival {
	int32_t tid;
	bool is_held;
	struct record wait;
	uint64_t listed; /* The time of the last checkpoint that had a wait of this thread. */
};

struct kept_record {
	int32_t tid;
	struct record record;
};

void summarizer_put(Summarizer *summarizer, WaitSum sum)
{
	struct record ids = { .stack = sum.stack, .site = sum.site, .lock = sum.lock };

	g_array_append_val(summarizer->definitions, ids);
	for (unsigned i = 0; sum.shares && i < sum.shares->len; i++) {
		Cause cause = g_array_index(sum.shares, BlameShare, i).cause;

		ids = (struct record){ .stack = cause.stack, .site = cause.site };
		g_array_append_val(summarizer->definitions, ids);
	}
	sum.time = summarizer->now;
	sum_encoder_add(summarizer->encoder, &sum);
}

static void on_interval(const Interval *interval, void *data)
{
	Summarizer *summarizer = data;

	if (interval->is_hold)
		return;
	if (interval->is_selected)
		short_waits_add(summarizer, interval);
	else
		short_holds_restore(summarizer,
				    sweep_thread(summarizer->sweep, interval->thread.tid));
}

/* Says whether the record stays in the trace, and puts out the sums that must come before it. */
static bool prepare_step(Summarizer *summarizer, StepKind kind, int32_t tid,
			 const struct record *record)
{
	if (kind == STEP_HANDOFF)
		return short_holds_add(summarizer, tid, record);

	const struct wait *open = &sweep_thread(summarizer->sweep, tid)->wait;
	bool is_in_short_wait = open->lock && !open->waiter->left_out;

	if (kind == STEP_WAIT && record_is_retake(record))
		return !is_in_short_wait;

	/* The last thread to arrive at a barrier hardly waits, but it ends the others' waits. */
	bool is_kept = record->flags & RECORD_KEPT ||
		       (kind == STEP_WAIT_END && !is_in_short_wait) ||
		       (kind == STEP_WAIT && record->lock.kind == LOCK_BARRIER &&
			lock_has_long_waiter(g_hash_table_lookup(summarizer->sweep->locks,
								 &record->lock.address)));

	if (is_kept)
		short_holds_put(summarizer, record->lock.address);
	return is_kept;
}

static void on_step(StepKind kind, int32_t tid, const struct record *step, void *data)
{
	Summarizer *summarizer = data;
	struct record record = *step;

	summarizer->now = MAX(summarizer->now, kind == STEP_STALL ? record.since : record.time);
	if (kind != STEP_CHECKPOINT_DONE && prepare_step(summarizer, kind, tid, &record)) {
		record.flags |= RECORD_KEPT;
		if (kind != STEP_STILL_WAITING)
			g_array_append_vals(summarizer->kept, &(struct kept_record){ tid, *step },
					    1);
	}
	if ((kind == STEP_WAIT && !record_is_retake(&record)) || kind == STEP_STILL_WAITING)
		short_waits_prepare(summarizer, tid, &record);
	if (!lock_is_shared(&record.lock))
		step_apply(summarizer->sweep, kind, tid, &record);
	if (kind == STEP_STILL_WAITING)
		short_holds_restore_open(summarizer, sweep_thread(summarizer->sweep, tid));
}

Summarizer *summarizer_new(uint64_t min_wait_ns, SummarizerOutput output)
{
	Summarizer *summarizer = g_new(Summarizer, 1);

	*summarizer = (Summarizer){
		.min_wait_ns = min_wait_ns,
		.output = output,
		.arrivals = g_hash_table_new_full(g_int_hash, g_int_equal, g_free, NULL),
		.threads = thread_table_new(),
		.filter = FILTER_NONE,
		.long_waiter.left_out = true,
		.kept = g_array_new(false, false, sizeof(struct kept_record)),
		.definitions = g_array_new(false, false, sizeof(struct record)),
		.encoder = sum_encoder_new(),
	};
	summarizer->sweep = contention_new(summarizer->threads, &summarizer->filter);
	summarizer->sweep->ignores_holds = true;
	contention_observe(summarizer->sweep, on_interval, summarizer);
	summarizer->steps = reorder_buffer_new(summarizer->sweep);
	reorder_buffer_divert(summarizer->steps, on_step, summarizer);
	short_waits_init(summarizer);
	short_holds_init(summarizer);
	return summarizer;
}

void summarizer_free(Summarizer *summarizer)
{
	sum_encoder_free(summarizer->encoder);
	g_array_unref(summarizer->definitions);
	g_array_unref(summarizer->kept);
	g_hash_table_unref(summarizer->holds);
	g_hash_table_unref(summarizer->runs);
	reorder_buffer_free(summarizer->steps);
	contention_free(summarizer->sweep);
	thread_table_free(summarizer->threads);
	g_hash_table_unref(summarizer->arrivals);
	g_free(summarizer);
}

static void release_wait(Summarizer *summarizer, struct arrival *arrival, bool is_long)
{
	arrival->wait.flags |= is_long ? RECORD_KEPT : 0;
	if (arrival->is_held)
		reorder_buffer_add(summarizer->steps, STEP_WAIT, arrival->tid, &arrival->wait);
	arrival->is_held = false;
}

static bool is_listed(const struct arrival *arrival, uint64_t end)
{
	return arrival->wait.time <= arrival->listed + CONVERSION_ERROR_NS &&
	       arrival->listed <= end + CONVERSION_ERROR_NS;
}

static bool ends_short(const Summarizer *summarizer, const struct arrival *arrival,
		       const struct record *end)
{
	return arrival->is_held && end->lock.address == arrival->wait.lock.address &&
	       end->time - arrival->wait.time < summarizer->min_wait_ns &&
	       !is_listed(arrival, end->time);
}

void summarizer_add(Summarizer *summarizer, int32_t tid, const struct record *unmarked)
{
	struct record record = *unmarked;
	bool begins = record.type == RECORD_WAIT && !record_is_retake(&record);

	/* The analysis gives the other flags meanings of its own. */
	record.flags &= RECORD_IN_BURST | RECORD_SYNC;
	if (record.type == RECORD_STALL || !lock_can_be_summed(&record.lock))
		record.flags |= RECORD_KEPT;
	if (begins || record.type == RECORD_WAIT_END) {
		struct arrival *arrival = set_get(struct arrival, summarizer->arrivals, &tid);
		bool is_long = begins || !ends_short(summarizer, arrival, &record);

		release_wait(summarizer, arrival, is_long);
		if (begins && !(record.flags & RECORD_KEPT)) {
			arrival->wait = record;
			arrival->is_held = true;
			return;
		}
		record.flags |= is_long ? RECORD_KEPT : 0;
	}
	reorder_buffer_add(summarizer->steps, step_kind_of(&record), tid, &record);
}

void summarizer_begin_checkpoint(Summarizer *summarizer, uint64_t time)
{
	summarizer->checkpoint = time;
	reorder_buffer_add(summarizer->steps, STEP_CHECKPOINT_DONE, 0,
			   &(struct record){ .time = time });
}

void summarizer_list_wait(Summarizer *summarizer, int32_t tid, const struct record *wait)
{
	struct record listed = *wait;

	set_get(struct arrival, summarizer->arrivals, &tid)->listed = summarizer->checkpoint;
	listed.flags = RECORD_KEPT;
	listed.since = wait->time;
	listed.time = summarizer->checkpoint;
	reorder_buffer_add(summarizer->steps, STEP_STILL_WAITING, tid, &listed);
}

/*
 * Releases the waits that are known to be long by @watermark, or with @all every one. Returns the
 * time up to which the sweep can go on.
 */
static uint64_t release_long_waits(Summarizer *summarizer, uint64_t watermark, bool all)
{
	uint64_t until = watermark;
	GHashTableIter iterator;
	struct arrival *arrival;

	g_hash_table_iter_init(&iterator, summarizer->arrivals);
	while (g_hash_table_iter_next(&iterator, (void **)&arrival, NULL)) {
		if (all || arrival->wait.time + summarizer->min_wait_ns <= watermark ||
		    is_listed(arrival, UINT64_MAX / 2))
			release_wait(summarizer, arrival, true);
		if (arrival->is_held)
			until = MIN(until, arrival->wait.time);
		else if (arrival->listed + SUM_INTERVAL_NS < watermark)
			g_hash_table_iter_remove(&iterator);
	}
	return until;
}

static int compare_threads(const void *first, const void *second)
{
	const struct kept_record *a = first;
	const struct kept_record *b = second;

	return (a->tid > b->tid) - (a->tid < b->tid);
}

static void write_output(Summarizer *summarizer, uint64_t time)
{
	const SummarizerOutput *output = &summarizer->output;

	short_waits_put_all(summarizer);
	short_holds_put_all(summarizer);

	g_autoptr(GByteArray) batch = sum_encoder_take(summarizer->encoder);

	/* The sort is stable. */
	g_array_sort(summarizer->kept, compare_threads);
	for_each_element(const struct kept_record *, kept, summarizer->kept)
		output->keep(kept->tid, &kept->record, output->data);
	for_each_element(const struct record *, ids, summarizer->definitions)
		output->define(ids, output->data);
	if (batch->len)
		output->write(batch->data, batch->len, output->data);
	g_array_set_size(summarizer->kept, 0);
	g_array_set_size(summarizer->definitions, 0);
	/* Later sums must not be earlier than the output's watermark. */
	summarizer->now = MAX(summarizer->now, time);
}

uint64_t summarizer_advance(Summarizer *summarizer, uint64_t watermark)
{
	uint64_t until = release_long_waits(summarizer, watermark, false);

	reorder_buffer_release(summarizer->steps, until);
	if (until >= summarizer->written_until + SUM_INTERVAL_NS) {
		write_output(summarizer, until);
		summarizer->written_until = until;
	}
	return summarizer->written_until;
}

void summarizer_flush(Summarizer *summarizer, uint64_t time)
{
	reorder_buffer_release(summarizer->steps, release_long_waits(summarizer, time, true));
	write_output(summarizer, time);
}
