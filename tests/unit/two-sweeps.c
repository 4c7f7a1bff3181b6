#include "tests/unit/two-sweeps.h"

#include "analysis/profile/tables.h"
#include "analysis/sums/sum-reader.h"
#include "analysis/sums/summarizer.h"

struct sweep {
	ThreadTable *threads;
	Contention *contention;
	ReorderBuffer *steps;
};

struct TwoSweeps {
	struct sweep plain;
	struct sweep summed;
	Summarizer *summarizer;
	SumReader *reader;
	uint64_t watermark;
	SweepComparison comparison;
};

struct key {
	uint32_t figure;
	uint32_t kind;
	uint32_t waiter;
	Cause cause;
};

struct row {
	struct key key;
	uint64_t values[2];
};

static struct sweep new_sweep(void)
{
	static const Filter filter = { .to = UINT64_MAX };
	struct sweep sweep = { .threads = thread_table_new() };

	sweep.contention = contention_new(sweep.threads, &filter);
	sweep.steps = reorder_buffer_new(sweep.contention);
	return sweep;
}

static void keep(int32_t tid, const struct record *kept, void *data)
{
	TwoSweeps *sweeps = data;
	struct record record = *kept;

	record.flags &= RECORD_SYNC; /* It is all that a trace has of them. */
	sweeps->comparison.kept_records++;
	reorder_buffer_add(sweeps->summed.steps, step_kind_of(&record), tid, &record);
}

static void define(G_GNUC_UNUSED const struct record *ids, G_GNUC_UNUSED void *data)
{
}

static void read_sums(const uint8_t *bytes, size_t size, void *data)
{
	uint64_t earliest = 0;

	g_assert_true(sum_reader_add(((TwoSweeps *)data)->reader, bytes, size, 0, &earliest));
}

TwoSweeps *two_sweeps_new(uint64_t min_wait_ns)
{
	TwoSweeps *sweeps = g_new0(TwoSweeps, 1);

	sweeps->plain = new_sweep();
	sweeps->summed = new_sweep();
	sweeps->summarizer =
		summarizer_new(min_wait_ns, (SummarizerOutput){ keep, define, read_sums, sweeps });
	sweeps->reader = sum_reader_new(sweeps->summed.contention, sweeps->summed.steps);
	return sweeps;
}

void two_sweeps_add(TwoSweeps *sweeps, StepKind kind, int32_t tid, const struct record *record)
{
	struct record listed = *record;

	reorder_buffer_add(sweeps->plain.steps, kind, tid, record);
	if (kind < STEP_STILL_WAITING) {
		sweeps->comparison.records++;
		summarizer_add(sweeps->summarizer, tid, record);
		return;
	}
	if (kind == STEP_CHECKPOINT_DONE) {
		summarizer_flush(sweeps->summarizer, sweeps->watermark);
		summarizer_begin_checkpoint(sweeps->summarizer, record->time);
	}
	listed.type = RECORD_WAIT;
	listed.time = record->since;
	if (kind == STEP_STILL_WAITING && !record_is_retake(&listed))
		summarizer_list_wait(sweeps->summarizer, tid, &listed);
	reorder_buffer_add(sweeps->summed.steps, kind, tid, record);
}

void two_sweeps_advance(TwoSweeps *sweeps, uint64_t watermark)
{
	sweeps->watermark = watermark;
	reorder_buffer_release(sweeps->plain.steps, watermark);
	reorder_buffer_release(sweeps->summed.steps,
			       summarizer_advance(sweeps->summarizer, watermark));
}

static unsigned hash_key(const void *pointer)
{
	const struct key *key = pointer;

	return (key->waiter * 31 + key->cause.stack) * 31 + key->figure;
}

static gboolean keys_are_equal(const void *first, const void *second)
{
	return memcmp(first, second, sizeof(struct key)) == 0;
}

static uint64_t *value_of(GHashTable *rows, struct key key, unsigned side)
{
	return &set_get(struct row, rows, &key)->values[side];
}

static void add_figures(GHashTable *rows, const LockStats *stats, unsigned side)
{
	uint32_t kind = stats->origin.lock.kind;
	uint64_t *longest = value_of(rows, (struct key){ FIGURE_LONGEST_NS, .kind = kind }, side);

	*longest = MAX(*longest, stats->durations.max);
	*value_of(rows, (struct key){ FIGURE_TIMEOUTS, .kind = kind }, side) += stats->timeouts;
	*value_of(rows, (struct key){ FIGURE_HANDOFFS, .kind = kind }, side) += stats->handoffs;
	for_each_key(const Waiter *, waiter, stats->waiters) {
		struct key key = { FIGURE_WAITS, kind, .waiter = waiter->stack };

		*value_of(rows, key, side) += waiter->waits;
		key.figure = FIGURE_WAIT_NS;
		*value_of(rows, key, side) += waiter->wait_ns;
	}
	for_each_key(const Blame *, blame, stats->blames) {
		struct key key = { FIGURE_BLAME_NS, kind, blame->waiter->stack, blame->cause };

		*value_of(rows, key, side) += blame->ns;
		key.figure = FIGURE_SITE_BLAME_NS;
		key.cause.stack = STACK_ID_NONE;
		*value_of(rows, key, side) += blame->ns;
	}
}

static void finish_sweep(struct sweep *sweep, uint64_t time, GHashTable *rows, unsigned side)
{
	reorder_buffer_release(sweep->steps, UINT64_MAX);
	contention_finish(sweep->contention, time);
	for_each_item(const LockStats *, stats,
		      lock_index_all(contention_lock_index(sweep->contention)))
		add_figures(rows, stats, side);
	reorder_buffer_free(sweep->steps);
	contention_free(sweep->contention);
	thread_table_free(sweep->threads);
}

SweepComparison two_sweeps_finish(TwoSweeps *sweeps, uint64_t time)
{
	g_autoptr(GHashTable) rows = g_hash_table_new_full(hash_key, keys_are_equal, g_free, NULL);

	summarizer_flush(sweeps->summarizer, time + 1);

	SweepComparison comparison = sweeps->comparison;

	comparison.late_records = reorder_buffer_late_records(sweeps->summed.steps);
	finish_sweep(&sweeps->plain, time, rows, 0);
	finish_sweep(&sweeps->summed, time, rows, 1);
	comparison.summed_waits = sum_reader_totals(sweeps->reader).waits;
	for_each_key(const struct row *, row, rows) {
		comparison.totals[row->key.figure] += row->values[0];
		comparison.differences[row->key.figure] +=
			MAX(row->values[0], row->values[1]) - MIN(row->values[0], row->values[1]);
	}
	sum_reader_free(sweeps->reader);
	summarizer_free(sweeps->summarizer);
	g_free(sweeps);
	return comparison;
}
