/* --min-wait changes no total, and hardly any blame, whatever the schedule. */
#include <errno.h>

#include "analysis/sums/sum-reader.h"
#include "analysis/sums/wait-sum.h"
#include "tests/unit/seeded.h"
#include "tests/unit/two-sweeps.h"
#include "weft/clock.h"

#define THREADS 6
#define MUTEXES 2
#define CONDITION 0x9000 /* It goes with the first mutex. */
#define STEPS 40000
#define STEPS_PER_PASS 200

enum state {
	IDLE,
	WAITING,
	HOLDING,
	AWAITING_SIGNAL,
	SIGNALLED
};

struct simulated_thread {
	int32_t tid;
	enum state state;
	unsigned mutex;
	struct record wait;
	struct record hold; /* The hand-off that will end its hold. */
	struct record late; /* A late hand-off that it has yet to write, if this has a stack. */
	GArray *ring;
};

struct simulation {
	GRand *random;
	uint64_t now;
	struct simulated_thread threads[THREADS];
	struct simulated_thread *holders[MUTEXES];
	TwoSweeps *sweeps;
};

static bool one_in(struct simulation *simulation, uint32_t count)
{
	return seeded_below(simulation->random, count) == 0;
}

static uint32_t any_stack(struct simulation *simulation, uint32_t first)
{
	return first + seeded_below(simulation->random, 3);
}

static struct lock_identity identify(unsigned mutex)
{
	return (struct lock_identity){ 0x1000 + 64 * mutex, .module = 1 };
}

static void write_record(const struct simulation *simulation, struct simulated_thread *thread,
			 struct record record)
{
	record.time = simulation->now;
	g_array_append_val(thread->ring, record);
}

static struct simulated_thread *find_thread(struct simulation *simulation, enum state state,
					    unsigned mutex)
{
	for (unsigned i = 0; i < THREADS; i++) {
		if (simulation->threads[i].state == state && simulation->threads[i].mutex == mutex)
			return &simulation->threads[i];
	}
	return NULL;
}

static bool is_awaited(struct simulation *simulation, unsigned mutex)
{
	return find_thread(simulation, WAITING, mutex) || find_thread(simulation, SIGNALLED, mutex);
}

static void take(struct simulation *simulation, struct simulated_thread *thread)
{
	uint32_t site = any_stack(simulation, 20);

	simulation->holders[thread->mutex] = thread;
	thread->state = HOLDING;
	thread->hold = (struct record){
		.type = RECORD_HANDOFF,
		.since = is_awaited(simulation, thread->mutex) ? simulation->now : 0,
		.stack = site + 10,
		.site = site,
		.lock = identify(thread->mutex),
	};
}

/* With @names_itself_later, the hand-off lacks its stack, as when a condition wait begins. */
static void release(struct simulation *simulation, struct simulated_thread *thread,
		    bool names_itself_later)
{
	struct record handoff = thread->hold;

	simulation->holders[thread->mutex] = NULL;
	thread->state = IDLE;
	if (!is_awaited(simulation, thread->mutex))
		return;
	if (names_itself_later) {
		thread->late = handoff;
		thread->late.type = RECORD_LATE_HANDOFF;
		thread->late.since = handoff.stack = 0;
	}
	write_record(simulation, thread, handoff);
}

static void begin_wait(struct simulation *simulation, struct simulated_thread *thread,
		       enum state state, struct record wait)
{
	wait.time = simulation->now;
	thread->state = state;
	thread->wait = wait;
	write_record(simulation, thread, wait);
}

static void end_wait(struct simulation *simulation, struct simulated_thread *thread, uint32_t stack,
		     int16_t status)
{
	thread->state = IDLE;
	write_record(simulation, thread,
		     (struct record){ RECORD_WAIT_END, .status = status, .since = thread->wait.time,
				      .stack = stack, .lock = thread->wait.lock });
	if (!status)
		take(simulation, thread);
}

static void lock_any(struct simulation *simulation, struct simulated_thread *thread)
{
	thread->mutex = one_in(simulation, 4);

	const struct simulated_thread *holder = simulation->holders[thread->mutex];

	if (!holder) {
		take(simulation, thread);
		return;
	}
	begin_wait(simulation, thread, WAITING,
		   (struct record){ .holder = one_in(simulation, 5) ? 0 : holder->tid,
				    .stack = any_stack(simulation, 10),
				    .site = one_in(simulation, 2) ? holder->hold.site : 0,
				    .lock = identify(thread->mutex) });
}

static void use_condition(struct simulation *simulation, struct simulated_thread *thread)
{
	struct lock_identity condition = { CONDITION, .module = 1, .kind = LOCK_CONDITION };
	struct simulated_thread *waiter = find_thread(simulation, AWAITING_SIGNAL, 0);

	if (!waiter) {
		release(simulation, thread, true);
		begin_wait(simulation, thread, AWAITING_SIGNAL,
			   (struct record){ .stack = 40, .lock = condition });
		return;
	}
	waiter->state = SIGNALLED;
	write_record(simulation, thread,
		     (struct record){ RECORD_HANDOFF, .stack = any_stack(simulation, 50),
				      .lock = condition });
}

static void act(struct simulation *simulation, struct simulated_thread *thread)
{
	bool is_free = !simulation->holders[thread->mutex];

	if (thread->late.stack && thread->state <= HOLDING) {
		write_record(simulation, thread, thread->late);
		thread->late.stack = 0;
	} else if (thread->state == IDLE) {
		lock_any(simulation, thread);
	} else if (thread->state == WAITING && (is_free || one_in(simulation, 30))) {
		end_wait(simulation, thread, thread->wait.stack, is_free ? 0 : ETIMEDOUT);
	} else if (thread->state == HOLDING && thread->mutex == 0 && one_in(simulation, 4)) {
		use_condition(simulation, thread);
	} else if (thread->state == HOLDING) {
		release(simulation, thread, one_in(simulation, 20));
	} else if (thread->state == SIGNALLED && is_free) {
		write_record(simulation, thread,
			     (struct record){ .flags = RECORD_SYNC, .lock = identify(0) });
		end_wait(simulation, thread, any_stack(simulation, 41), 0);
	}
}

static void make_checkpoint(struct simulation *simulation)
{
	simulation->now++;
	two_sweeps_add(simulation->sweeps, STEP_CHECKPOINT_DONE, 0,
		       &(struct record){ .time = simulation->now });
	for (unsigned i = 0; i < THREADS; i++) {
		const struct simulated_thread *thread = &simulation->threads[i];
		struct record listed = thread->wait;

		listed.since = listed.time;
		listed.time = simulation->now;
		if (thread->state != IDLE && thread->state != HOLDING)
			two_sweeps_add(simulation->sweeps, STEP_STILL_WAITING, thread->tid,
				       &listed);
	}
}

static void make_pass(struct simulation *simulation)
{
	simulation->now++;
	for (unsigned i = 0; i < THREADS; i++) {
		struct simulated_thread *thread = &simulation->threads[i];

		for_each_element(const struct record *, record, thread->ring)
			two_sweeps_add(simulation->sweeps, step_kind_of(record), thread->tid,
				       record);
		g_array_set_size(thread->ring, 0);
	}
	two_sweeps_advance(simulation->sweeps, simulation->now);
}

static SweepComparison simulate(GRand *random, uint64_t min_wait_ns)
{
	struct simulation simulation = { random, NS_PER_S, .sweeps = two_sweeps_new(min_wait_ns) };

	for (unsigned i = 0; i < THREADS; i++)
		simulation.threads[i] = (struct simulated_thread){
			(int32_t)i + 1, .ring = g_array_new(false, false, sizeof(struct record))
		};
	for (unsigned step = 0; step < STEPS; step++) {
		/* The last threads seldom get a CPU, so their waits span many holds. */
		unsigned ready = one_in(&simulation, 10) ? THREADS : THREADS / 2;

		simulation.now +=
			1 + seeded_below(random,
					 one_in(&simulation, 200) ? 2 * NS_PER_MS : 10 * NS_PER_US);
		act(&simulation, &simulation.threads[seeded_below(random, ready)]);
		/* The threads go on between a checkpoint and the reading of their rings. */
		if (step % (10 * STEPS_PER_PASS) == STEPS_PER_PASS - 20)
			make_checkpoint(&simulation);
		if (step % STEPS_PER_PASS == 0)
			make_pass(&simulation);
	}
	make_pass(&simulation);
	for (unsigned i = 0; i < THREADS; i++)
		g_array_unref(simulation.threads[i].ring);
	return two_sweeps_finish(simulation.sweeps, simulation.now);
}

static void test_same_figures(void)
{
	/* Where a hand-off lacks its stack, as many do here, a different later one may supply it.
	 */
	const unsigned allowed_per_mille[FIGURES] = {
		[FIGURE_BLAME_NS] = 20, [FIGURE_SITE_BLAME_NS] = 5
	};
	g_autoptr(GRand) random = seeded_new();

	for (uint64_t min_wait_ns = 10 * NS_PER_US; min_wait_ns <= NS_PER_S; min_wait_ns *= 10) {
		SweepComparison result = simulate(random, min_wait_ns);

		for (Figure figure = 0; figure < FIGURES; figure++) {
			uint64_t allowed = result.totals[figure] * allowed_per_mille[figure] / 1000;

			g_assert_cmpuint(result.totals[figure], >, 0);
			g_assert_cmpuint(result.differences[figure], <=, allowed);
		}
		g_assert_cmpuint(result.late_records, ==, 0);
		g_assert_cmpuint(result.summed_waits, >, 0);
		if (min_wait_ns >= 10 * NS_PER_MS)
			g_assert_cmpuint(result.kept_records, <, result.records / 5);
	}
}

static void test_semaphore_as_lock(void)
{
	TwoSweeps *sweeps = two_sweeps_new(NS_PER_MS);
	struct lock_identity event = { 0x1000, .module = 1, .kind = WAIT_EVENT };
	const struct record records[] = {
		{ RECORD_WAIT, .time = NS_PER_S + 1000, .stack = 10, .lock = event },
		{ RECORD_WAIT_END, .time = NS_PER_S + 2000, .since = NS_PER_S + 1000, .stack = 10,
		  .lock = event },
		{ RECORD_HANDOFF, .time = NS_PER_S + 3000,
		  .lock = { event.address, .kind = LOCK_FUTEX, .flags = LOCK_GIVEN_BACK } },
		{ RECORD_STALL, .time = NS_PER_S + 5000, .since = NS_PER_S + 4000 },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(records); i++)
		two_sweeps_add(sweeps, step_kind_of(&records[i]), 1, &records[i]);

	SweepComparison result = two_sweeps_finish(sweeps, 2 * NS_PER_S);

	g_assert_cmpuint(result.summed_waits, ==, 1);
	g_assert_cmpuint(result.differences[FIGURE_WAITS], ==, 0);
}

static GByteArray *encode_two_sums(void)
{
	g_autoptr(GArray) lengths = g_array_new(false, false, sizeof(HistogramCount));
	g_autoptr(GArray) shares = g_array_new(false, false, sizeof(BlameShare));
	WaitSum sum = { SUM_WAITS,
			7,
			9000,
			identify(0),
			10,
			11,
			.from = 5000,
			.to = 8000,
			.ns = 700,
			.lengths = lengths,
			.shares = shares };
	SumEncoder *encoder = sum_encoder_new();

	g_array_append_vals(lengths, (HistogramCount[]){ { 100, 1 }, { 200, 3 } }, 2);
	blame_shares_add(shares, &(BlameShare){ { .stack = 30, .site = 20 }, 8, .ns = 400 });
	blame_shares_add(shares, &(BlameShare){ { .kind = CAUSE_WAKE_UP }, .ns = 300 });
	sum_encoder_add(encoder, &sum);
	sum_encoder_add(encoder, &sum);

	GByteArray *batch = sum_encoder_take(encoder);

	sum_encoder_free(encoder);
	return batch;
}

/* It also checks that the blame of the batch's waits is no more than their time. */
static SumTotals read_batch(const GByteArray *batch, Filter filter)
{
	ThreadTable *threads = thread_table_new();
	Contention *contention = contention_new(threads, &filter);
	ReorderBuffer *steps = reorder_buffer_new(contention);
	SumReader *reader = sum_reader_new(contention, steps);
	uint64_t earliest = 0, blamed_ns = 0;

	sum_reader_add(reader, batch->data, batch->len, 0, &earliest);
	reorder_buffer_release(steps, UINT64_MAX);
	contention_finish(contention, UINT64_MAX);

	SumTotals totals = sum_reader_totals(reader);

	for_each_item(const LockStats *, stats, lock_index_all(contention_lock_index(contention))) {
		for_each_key(const Blame *, blame, stats->blames)
			blamed_ns += blame->ns;
	}
	g_assert_cmpuint(blamed_ns, <=, totals.wait_ns);
	sum_reader_free(reader);
	reorder_buffer_free(steps);
	contention_free(contention);
	thread_table_free(threads);
	return totals;
}

static void test_windows(void)
{
	g_autoptr(GByteArray) batch = encode_two_sums();

	for (uint64_t cut = 4000; cut < 9000; cut += 50) {
		SumTotals before = read_batch(batch, (Filter){ .to = cut });
		SumTotals after = read_batch(batch, (Filter){ cut, .to = UINT64_MAX });
		bool is_inside = cut > 5000 && cut < 8000;

		g_assert_cmpuint(before.wait_ns + after.wait_ns, ==, 1400);
		g_assert_cmpuint(before.doubtful_ns, ==, is_inside ? 1400 : 0);
		g_assert_cmpuint(after.doubtful_waits, ==, is_inside ? 8 : 0);
	}
}

static void test_damaged_batches(void)
{
	g_autoptr(GRand) random = seeded_new();
	g_autoptr(GByteArray) batch = encode_two_sums();

	g_assert_cmpuint(read_batch(batch, FILTER_NONE).waits, ==, 8);
	for (unsigned round = 0; round < 20000; round++) {
		uint8_t *byte = &batch->data[seeded_below(random, batch->len)];
		uint8_t before = *byte;

		*byte = (uint8_t)g_rand_int(random);
		g_assert_cmpuint(read_batch(batch, FILTER_NONE).waits, <=,
				 (uint64_t)2 * SUM_WAITS_MAX);
		*byte = before;
	}
	g_byte_array_set_size(batch, batch->len - 1);
	g_assert_cmpuint(read_batch(batch, FILTER_NONE).waits, ==, 0);
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/summarizer/same-figures", test_same_figures);
	g_test_add_func("/summarizer/semaphore-as-lock", test_semaphore_as_lock);
	g_test_add_func("/summarizer/windows", test_windows);
	g_test_add_func("/summarizer/damaged-batches", test_damaged_batches);
	return g_test_run();
}
