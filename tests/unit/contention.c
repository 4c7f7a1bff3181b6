/* The blame sweep, against schedules whose every nanosecond is known. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/waits/reorder-buffer.h"
#include "analysis/waits/sweep.h"
#include "tests/unit/seeded.h"

#define LOCK 0x1000
#define THREADS 8
#define FIRST_STACK 10

/* Thread n has tid n + 1, and one stack for waiting and holding alike. */
#define STACK(thread) (FIRST_STACK + (thread))

struct simulation {
	GRand *random;
	uint64_t now;
	int holder; /* It is -1 while the lock is free. */
	uint64_t acquired;
	bool waiting[THREADS];
	GArray *rings[THREADS];
	uint64_t blame[THREADS + 1][THREADS]; /* By holder and waiter. The last holder is none. */
	uint64_t waits;
};

/* Returns a sweep with no filter. Its table of threads lasts until the test ends. */
static Contention *new_contention(void)
{
	static const Filter filter = { .to = UINT64_MAX };
	ThreadTable *threads = thread_table_new();

	g_test_queue_destroy((GDestroyNotify)thread_table_free, threads);
	return contention_new(threads, &filter);
}

static bool anybody_waits(const struct simulation *simulation)
{
	return memchr(simulation->waiting, true, THREADS) != NULL;
}

static void write_record(struct simulation *simulation, int thread, struct record record)
{
	record.time = simulation->now;
	record.lock.address = LOCK;
	record.stack = record.site = STACK(thread);
	g_array_append_val(simulation->rings[thread], record);
}

/* Time passes, and then one thread does the next thing that it can. */
static void step(struct simulation *simulation, bool is_ending)
{
	uint64_t pause = 1 + seeded_below(simulation->random, 1000);
	int thread = seeded_below(simulation->random, THREADS);

	simulation->now += pause;
	for (int i = 0; i < THREADS; i++)
		simulation->blame[simulation->holder < 0 ? THREADS : simulation->holder][i] +=
			simulation->waiting[i] * pause;

	if (thread == simulation->holder) {
		if (anybody_waits(simulation))
			write_record(simulation, thread,
				     (struct record){ .type = RECORD_HANDOFF,
						      .since = simulation->acquired });
		simulation->holder = -1;
	} else if (simulation->holder < 0) {
		simulation->acquired = anybody_waits(simulation) ? simulation->now : 0;
		if (simulation->waiting[thread])
			write_record(simulation, thread,
				     (struct record){ .type = RECORD_WAIT_END });
		simulation->waiting[thread] = false;
		simulation->holder = thread;
	} else if (!simulation->waiting[thread] && !is_ending &&
		   seeded_below(simulation->random, 4) == 0) {
		write_record(
			simulation, thread,
			(struct record){ .type = RECORD_WAIT, .holder = simulation->holder + 1 });
		simulation->waiting[thread] = true;
		simulation->waits++;
	}
}

static void drain(struct simulation *simulation, ReorderBuffer *buffer)
{
	int first = seeded_below(simulation->random, THREADS);

	for (int i = 0; i < THREADS; i++) {
		int thread = (first + i) % THREADS;
		GArray *ring = simulation->rings[thread];

		for (unsigned j = 0; j < ring->len; j++) {
			const struct record *record = &g_array_index(ring, struct record, j);

			reorder_buffer_add(buffer, step_kind_of(record), thread + 1, record);
		}
		g_array_set_size(ring, 0);
	}
	reorder_buffer_release(buffer, simulation->now - seeded_below(simulation->random, 5000));
}

static uint64_t blame_ns(const LockStats *stats, Cause cause, uint32_t stack)
{
	Blame key = { .cause = cause,
		      .waiter = g_hash_table_lookup(stats->waiters, &(Waiter){ .stack = stack }) };
	const Blame *blame = key.waiter ? g_hash_table_lookup(stats->blames, &key) : NULL;

	return blame ? blame->ns : 0;
}

static const GPtrArray *finish(Contention *contention, uint64_t time)
{
	contention_finish(contention, time);
	return lock_index_all(contention_lock_index(contention));
}

static Cause holder(int thread)
{
	return (Cause){ .stack = STACK(thread), .site = STACK(thread) };
}

static void test_random_schedule(void)
{
	g_autoptr(GRand) random = seeded_new();
	g_autoptr(Contention) contention = new_contention();
	struct simulation simulation = { .random = random, .now = 10000, .holder = -1 };
	ReorderBuffer *buffer = reorder_buffer_new(contention);

	for (int i = 0; i < THREADS; i++)
		simulation.rings[i] = g_array_new(false, false, sizeof(struct record));
	for (int i = 0; i < 200000 || anybody_waits(&simulation); i++) {
		step(&simulation, i >= 200000);
		if (seeded_below(random, 100) == 0)
			drain(&simulation, buffer);
	}
	drain(&simulation, buffer);
	reorder_buffer_release(buffer, UINT64_MAX);

	const GPtrArray *locks = finish(contention, simulation.now);
	const LockStats *stats = locks->pdata[0];

	g_assert_cmpuint(reorder_buffer_late_records(buffer), ==, 0);
	g_assert_cmpuint(stats->durations.count, ==, simulation.waits);
	for (int i = 0; i < THREADS; i++) {
		for (int j = 0; j < THREADS; j++)
			g_assert_cmpuint(blame_ns(stats, holder(j), STACK(i)), ==,
					 simulation.blame[j][i]);
		g_assert_cmpuint(blame_ns(stats, (Cause){ .kind = CAUSE_WAKE_UP }, STACK(i)), ==,
				 simulation.blame[THREADS][i]);
		g_array_unref(simulation.rings[i]);
	}
	reorder_buffer_free(buffer);
}

struct input {
	int thread;
	struct record record;
};

static const LockStats *add_records(Contention *contention, const struct input *records,
				    size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct record record = records[i].record;

		record.lock.address = LOCK;
		record.stack = STACK(records[i].thread);
		record.site = record.type == RECORD_WAIT ? STACK_ID_NONE : record.stack;
		contention_add(contention, records[i].thread + 1, &record);
	}

	const GPtrArray *locks = finish(contention, 10000);

	return locks->pdata[0];
}

/* Thread 1 was preempted while unlocking, and thread 2 took the lock before it was recorded. */
static void test_late_handoff(void)
{
	static const struct input records[] = {
		{ 0, { .type = RECORD_WAIT, .time = 100, .holder = 2 } },
		{ 2, { .type = RECORD_HANDOFF, .since = 500, .time = 600 } },
		{ 0, { .type = RECORD_WAIT_END, .time = 650 } },
		{ 1, { .type = RECORD_LATE_HANDOFF, .time = 900 } },
	};
	g_autoptr(Contention) contention = new_contention();
	const LockStats *stats = add_records(contention, records, G_N_ELEMENTS(records));

	g_assert_cmpuint(blame_ns(stats, holder(1), STACK(0)), ==, 400);
	g_assert_cmpuint(blame_ns(stats, holder(2), STACK(0)), ==, 100);
	g_assert_cmpuint(blame_ns(stats, (Cause){ .kind = CAUSE_WAKE_UP }, STACK(0)), ==, 50);
}

/* Thread 1 has the lock when thread 2 finds it taken, but records the end of its own wait later. */
static void test_holder_waited_before(void)
{
	g_autoptr(Contention) contention = new_contention();
	const struct input records[] = {
		{ 1, { .type = RECORD_WAIT, .time = 100, .holder = 1 } },
		{ 0, { .type = RECORD_HANDOFF, .time = 200 } },
		{ 2, { .type = RECORD_WAIT, .time = 300, .holder = 2 } },
		{ 1, { .type = RECORD_WAIT_END, .time = 400 } },
		{ 1, { .type = RECORD_HANDOFF, .time = 900, .since = 400 } },
		{ 2, { .type = RECORD_WAIT_END, .time = 900 } },
	};
	const LockStats *stats = add_records(contention, records, G_N_ELEMENTS(records));

	g_assert_cmpuint(blame_ns(stats, holder(1), STACK(2)), ==, 600);
	for_each_key(const Blame *, blame, stats->blames)
		g_assert_null(blame->chain.lock);
}

static void test_unseen_holder(void)
{
	static const struct input records[] = {
		{ 0, { .type = RECORD_WAIT, .time = 100, .holder = 77 } },
		{ 0, { .type = RECORD_WAIT_END, .time = 650 } },
		{ 1, { .type = RECORD_LATE_HANDOFF, .time = 900 } },
	};
	g_autoptr(Contention) contention = new_contention();
	const LockStats *stats = add_records(contention, records, G_N_ELEMENTS(records));

	g_assert_cmpuint(blame_ns(stats, (Cause){ .kind = CAUSE_UNKNOWN }, STACK(0)), ==, 550);
}

/* Two readers overlap for 200 of the writer's 500. */
static void test_readers_share(void)
{
	static const struct input records[] = {
		{ 0, { .type = RECORD_WAIT, .time = 100 } },
		{ 1, { .type = RECORD_HANDOFF, .time = 400, .lock.flags = LOCK_READER } },
		{ 2,
		  { .type = RECORD_HANDOFF,
		    .since = 200,
		    .time = 600,
		    .lock.flags = LOCK_READER } },
		{ 0, { .type = RECORD_WAIT_END, .time = 600 } },
	};
	g_autoptr(Contention) contention = new_contention();
	const LockStats *stats = add_records(contention, records, G_N_ELEMENTS(records));

	g_assert_cmpuint(blame_ns(stats,
				  (Cause){ .reader = true, .stack = STACK(1), .site = STACK(1) },
				  STACK(0)),
			 ==, 200);
	g_assert_cmpuint(blame_ns(stats,
				  (Cause){ .reader = true, .stack = STACK(2), .site = STACK(2) },
				  STACK(0)),
			 ==, 300);
}

static void test_stalls_are_wefts(void)
{
	static const struct input records[] = {
		{ 0, { .type = RECORD_WAIT, .time = 100, .holder = 2 } },
		{ 1, { .type = RECORD_STALL, .since = 200, .time = 500 } },
		{ 0, { .type = RECORD_STALL, .since = 550, .time = 620 } },
		{ 1, { .type = RECORD_HANDOFF, .time = 600 } },
		{ 0, { .type = RECORD_WAIT_END, .time = 650 } },
	};
	g_autoptr(Contention) contention = new_contention();
	const LockStats *stats = add_records(contention, records, G_N_ELEMENTS(records));

	g_assert_cmpuint(blame_ns(stats, holder(1), STACK(0)), ==, 200);
	g_assert_cmpuint(blame_ns(stats, (Cause){ .kind = CAUSE_WEFT }, STACK(0)), ==, 320);
	g_assert_cmpuint(blame_ns(stats, (Cause){ .kind = CAUSE_WAKE_UP }, STACK(0)), ==, 30);
}

static void test_wait_whose_end_was_lost(void)
{
	g_autoptr(Contention) contention = new_contention();
	struct record wait = {
		.type = RECORD_WAIT, .time = 100, .since = 100, .lock.address = LOCK
	};

	contention_add(contention, 1, &wait);
	wait.time = 1000;
	contention_still_waiting(contention, 1, &wait);
	for (uint64_t time = 1000; time <= 5000; time += 1000)
		contention_checkpoint_done(contention, time, false);

	const GPtrArray *locks = finish(contention, 10000);

	g_assert_cmpuint(((const LockStats *)locks->pdata[0])->durations.sum, ==, 900);
}

/* The process ended just as an epoch was due. */
static void test_checkpoints_at_one_time(void)
{
	g_autoptr(Contention) contention = new_contention();
	ReorderBuffer *buffer = reorder_buffer_new(contention);
	struct record hold = { .time = 1000, .lock = { .address = 8, .kind = LOCK_RWLOCK } };

	for (int i = 0; i < 2; i++) {
		reorder_buffer_add(buffer, STEP_CHECKPOINT_DONE, 0,
				   &(struct record){ .time = 1000 });
		reorder_buffer_add(buffer, STEP_STILL_HELD, 1, &hold);
	}
	reorder_buffer_release(buffer, UINT64_MAX);
	reorder_buffer_free(buffer);

	g_assert_cmpuint(contention->holds->len, >, 0);
}

/* Whatever records a damaged trace has, in whatever order, the blame adds up to the waits. */
static void test_random_records_add_up(void)
{
	g_autoptr(GRand) random = seeded_new();
	g_autoptr(Contention) contention = new_contention();
	ReorderBuffer *buffer = reorder_buffer_new(contention);

	for (uint64_t now = 1000; now < 2000000; now += 10) {
		static const int statuses[] = { 0, 0, ETIMEDOUT, EDEADLK };
		StepKind kind = seeded_below(random, STEP_CHECKPOINT_DONE + 1);
		struct record record = { .type = seeded_below(random, RECORD_STALL + 1) };

		record.time = now - seeded_below(random, 500);
		record.since = now - seeded_below(random, 1000);
		record.lock.address = 1 + seeded_below(random, 3);
		record.lock.module = 1;
		record.lock.kind = record.lock.address % 2 ? LOCK_RWLOCK : LOCK_CONDITION;
		record.lock.flags = seeded_below(random, 2) * LOCK_READER;
		record.stack = seeded_below(random, 4);
		record.site = seeded_below(random, 4);
		record.holder = seeded_below(random, THREADS);
		record.status = statuses[seeded_below(random, G_N_ELEMENTS(statuses))];
		reorder_buffer_add(buffer, kind, seeded_below(random, THREADS), &record);
		reorder_buffer_release(buffer, now - 100);
	}
	reorder_buffer_release(buffer, UINT64_MAX);
	g_assert_cmpuint(reorder_buffer_late_records(buffer), >, 0);
	reorder_buffer_free(buffer);

	const GPtrArray *locks = finish(contention, 0);

	g_assert_cmpuint(locks->len, ==, 3);
	for (unsigned i = 0; i < locks->len; i++) {
		const LockStats *stats = locks->pdata[i];
		g_autoptr(GList) blames = g_hash_table_get_keys(stats->blames);
		uint64_t total = 0;

		for (const GList *blame = blames; blame; blame = blame->next)
			total += ((const Blame *)blame->data)->ns;
		g_assert_cmpuint(total, ==, stats->durations.sum);
	}
}

static int compare_numbers(const void *first, const void *second)
{
	uint64_t a = *(const uint64_t *)first;
	uint64_t b = *(const uint64_t *)second;

	return (a > b) - (a < b);
}

static void test_percentile(void)
{
	g_autoptr(GRand) random = seeded_new();

	for (size_t count = 1; count < 3000; count += 1 + count / 4) {
		g_autofree uint64_t *values = g_new(uint64_t, count);
		Histogram histogram = { 0 };

		for (size_t i = 0; i < count; i++)
			histogram_add(&histogram, values[i] = seeded_number(random) >> 20);
		qsort(values, count, sizeof *values, compare_numbers);

		uint64_t exact = values[(count * 99 + 99) / 100 - 1];

		g_assert_cmpuint(histogram_percentile(&histogram, 99), >=, exact);
		g_assert_cmpuint(histogram_percentile(&histogram, 99), <=, exact + exact / 100);
		g_assert_cmpuint(histogram.max, ==, values[count - 1]);
		histogram_clear(&histogram);
	}
}

#define MS UINT64_C(1000000)

static void add_at(ReorderBuffer *buffer, int thread, enum record_type type, uint64_t since,
		   uint64_t time)
{
	struct record record = { .type = type,
				 .time = time,
				 .since = since,
				 .stack = STACK(thread),
				 .site = STACK(thread),
				 .lock.address = LOCK };

	reorder_buffer_add(buffer, step_kind_of(&record), thread + 1, &record);
}

/* Thread 0 begins to wait at 10 ms. After a gap, thread 1 hands over at 500 ms. */
static const LockStats *wait_over_gap(Contention *contention, bool has_early_handoff,
				      uint64_t ended_wait_began)
{
	ReorderBuffer *buffer = reorder_buffer_new(contention);

	add_at(buffer, 0, RECORD_WAIT, 0, 10 * MS);
	if (has_early_handoff)
		add_at(buffer, 1, RECORD_HANDOFF, 0, 20 * MS);
	contention_add_gap(contention);
	add_at(buffer, 1, RECORD_HANDOFF, 0, 500 * MS);
	if (ended_wait_began)
		add_at(buffer, 0, RECORD_WAIT_END, ended_wait_began, 501 * MS);
	reorder_buffer_release(buffer, UINT64_MAX);
	reorder_buffer_free(buffer);
	contention_cut_at_gaps(contention);
	return finish(contention, 900 * MS)->pdata[0];
}

static void test_wait_over_gap(void)
{
	for (int has_early_handoff = 0; has_early_handoff <= 1; has_early_handoff++) {
		g_autoptr(Contention) same = new_contention();
		g_autoptr(Contention) later = new_contention();
		g_autoptr(Contention) silent = new_contention();
		const LockStats *stats = wait_over_gap(same, has_early_handoff, 10 * MS);
		uint64_t before_gap = has_early_handoff ? 10 * MS : 0;

		g_assert_cmpuint(stats->durations.count, ==, 1);
		g_assert_cmpuint(stats->durations.sum, ==, 491 * MS);
		g_assert_cmpuint(blame_ns(stats, holder(1), STACK(0)), ==, 490 * MS);
		g_assert_cmpuint(wait_over_gap(later, has_early_handoff, 400 * MS)->durations.sum,
				 ==, before_gap + 101 * MS);
		g_assert_cmpuint(wait_over_gap(silent, has_early_handoff, 0)->durations.sum, ==,
				 before_gap);
	}
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/contention/checkpoints-at-one-time", test_checkpoints_at_one_time);
	g_test_add_func("/contention/random-schedule", test_random_schedule);
	g_test_add_func("/contention/late-handoff", test_late_handoff);
	g_test_add_func("/contention/holder-waited-before", test_holder_waited_before);
	g_test_add_func("/contention/unseen-holder", test_unseen_holder);
	g_test_add_func("/contention/readers-share", test_readers_share);
	g_test_add_func("/contention/stalls-are-wefts", test_stalls_are_wefts);
	g_test_add_func("/contention/wait-whose-end-was-lost", test_wait_whose_end_was_lost);
	g_test_add_func("/contention/wait-over-gap", test_wait_over_gap);
	g_test_add_func("/contention/random-records-add-up", test_random_records_add_up);
	g_test_add_func("/histogram/percentile", test_percentile);
	return g_test_run();
}
