/* Tests the parts behind a service's growth: histories, their encoding, trends and the table. */
#include <math.h>

#include "analysis/subjects/heap/trend.h"
#include "probes/drain/mapped-table.h"
#include "tests/unit/seeded.h"
#include "weft/clock.h"

#define ROUNDS 200
#define TICKS 2000
#define SAMPLE_BYTES (512.0 * 1024)
#define MONTH_NS (30 * 24 * 3600.0 * NS_PER_S)

static GRand *generator;

/* A stack whose level changes at each of TICKS moments. */
struct run {
	struct heap_history history;
	uint64_t tick_ns;
	double level;
};

/* It lasts between a second and a month. */
static struct run begin_run(void)
{
	double duration_ns = exp(g_rand_double_range(generator, log(NS_PER_S), log(MONTH_NS)));

	return (struct run){ .tick_ns = (uint64_t)duration_ns / TICKS };
}

static void set_level(struct run *run, int tick, double level)
{
	heap_history_change(&run->history, tick * run->tick_ns, run->level, level);
	run->level = level;
}

/* @block_bytes is what one sample stands for, or 0 if every block is recorded. */
static Trend end_run(const struct run *run, double block_bytes)
{
	return trend_of(run->history, TICKS * run->tick_ns,
			(Sum){ run->level, run->level * block_bytes });
}

static void assert_rate(const struct run *run, double bytes_per_tick, double tolerance)
{
	Trend trend = end_run(run, 0);

	g_assert_cmpint(trend.kind, ==, TREND_GROWING);
	g_assert_cmpfloat_with_epsilon(trend.bytes_per_second * (double)run->tick_ns / NS_PER_S,
				       bytes_per_tick, bytes_per_tick * tolerance);
}

static void test_leak(void)
{
	for (int round = 0; round < ROUNDS; round++) {
		struct run run = begin_run();
		int start = g_rand_int_range(generator, 0, TICKS / 2);
		double base = g_rand_boolean(generator) ? 1e8 : 0;

		set_level(&run, 0, base);
		for (int tick = start; tick < TICKS; tick++) {
			set_level(&run, tick, run.level + 1000);
			set_level(&run, tick, run.level + 1e6);
			set_level(&run, tick, run.level - 1e6);
		}
		assert_rate(&run, 1000, 0.05);
	}
}

static void test_realloc(void)
{
	for (int round = 0; round < ROUNDS; round++) {
		struct run run = begin_run();

		for (int tick = 1; tick < TICKS; tick++) {
			set_level(&run, tick, 0);
			set_level(&run, tick, 1000 * tick);
		}
		assert_rate(&run, 1000, 0.05);
	}
}

static void test_filled_cache(void)
{
	for (int round = 0; round < ROUNDS; round++) {
		struct run run = begin_run();
		int full = g_rand_int_range(generator, 1, TICKS / 2);

		for (int tick = 1; tick <= full; tick++)
			set_level(&run, tick, 1e5 * tick);
		g_assert_cmpint(end_run(&run, 0).kind, ==, TREND_SETTLED);
	}
}

static void test_sawtooth(void)
{
	for (int round = 0; round < ROUNDS; round++) {
		struct run run = begin_run();
		int period = g_rand_int_range(generator, 3, TICKS / 3);

		for (int tick = 0; tick < TICKS; tick++)
			set_level(&run, tick, 1e5 * (tick % period));
		g_assert_cmpint(end_run(&run, 0).kind, !=, TREND_GROWING);
	}
}

/* Each sampled block is replaced at random, so the estimate wanders around a steady size. */
static void test_sampling_noise(void)
{
	int growing = 0;

	for (int round = 0; round < 5 * ROUNDS; round++) {
		struct run run = begin_run();
		double mean = g_rand_int_range(generator, 2, 100);
		double turnover = g_rand_double_range(generator, 2, 10) / TICKS;
		double samples = mean;

		for (int tick = 0; tick < TICKS; tick++) {
			samples += g_rand_double(generator) < mean * turnover;
			samples -= g_rand_double(generator) < samples * turnover;
			set_level(&run, tick, samples * SAMPLE_BYTES);
		}
		growing += end_run(&run, SAMPLE_BYTES).kind == TREND_GROWING;
	}
	g_test_message("false alarms: %d", growing);
	g_assert_cmpint(growing, <=, 5 * ROUNDS / 100);
}

/* A leak of 16 MiB leaves about 32 samples. */
static void test_sampled_leak(void)
{
	int growing = 0;

	for (int round = 0; round < ROUNDS; round++) {
		struct run run = begin_run();

		for (int tick = 0; tick < TICKS; tick++) {
			if (g_rand_double(generator) < 32.0 / TICKS)
				set_level(&run, tick, run.level + SAMPLE_BYTES);
		}
		growing += end_run(&run, SAMPLE_BYTES).kind == TREND_GROWING;
	}
	g_test_message("found: %d", growing);
	g_assert_cmpint(growing, >=, ROUNDS * 9 / 10);
}

static void test_encoding(void)
{
	for (int round = 0; round < ROUNDS; round++) {
		struct run run = begin_run();
		uint8_t bytes[HEAP_LIVE_SIZE_MAX];

		for (int tick = 0; tick < TICKS; tick += 50)
			set_level(&run, tick, ldexp(1000, g_rand_int_range(generator, 3, 40)));

		struct heap_live live = { g_rand_int_range(generator, 1, INT32_MAX),
					  7,
					  3,
					  run.level,
					  5 * HEAP_LIVE_VARIANCE_UNIT,
					  run.history };
		const uint8_t *end = heap_live_put(bytes, &live);
		const uint8_t *at = bytes;
		struct heap_live copy;

		g_assert_false(heap_live_get(&at, end - 1, &copy));
		at = bytes;
		g_assert_true(heap_live_get(&at, end, &copy) && at == end);
		g_assert_cmpmem(&copy, offsetof(struct heap_live, history), &live,
				offsetof(struct heap_live, history));
		g_assert_cmpuint(copy.history.step_bits, ==, live.history.step_bits);
		g_assert_cmpmem(copy.history.lowest, copy.history.count * sizeof(float),
				live.history.lowest, live.history.count * sizeof(float));
	}
}

struct entry {
	uint64_t key;
	uint64_t value;
};

static bool has_value(const void *entry, G_GNUC_UNUSED void *data)
{
	return ((const struct entry *)entry)->value;
}

/* Keys keep coming, but only 500 have a value at once, so 32 KiB must be enough. */
static void test_table(void)
{
	struct entry model[500] = { 0 };
	struct mapped_table *table = NULL;
	uint64_t key = 0;

	for (int round = 0; round < 100000; round++) {
		struct entry *old = &model[g_rand_int_range(generator, 0, G_N_ELEMENTS(model))];
		struct entry *entry;

		if (old->key) {
			entry = mapped_table_get(&table, sizeof *entry, 32 << 10, old->key,
						 has_value, NULL);
			g_assert_cmpuint(entry->value, ==, old->value);
			entry->value = 0;
		}
		key += 16;
		entry = mapped_table_get(&table, sizeof *entry, 32 << 10, key, has_value, NULL);
		g_assert_cmpuint(entry->value, ==, 0);
		entry->value = g_rand_int_range(generator, 1, INT32_MAX);
		*old = *entry;
	}

	unsigned added = 0;

	for (struct entry *entry;
	     (entry = mapped_table_get(&table, sizeof *entry, 32 << 10, ++key, has_value, NULL));) {
		entry->value = 1;
		g_assert_cmpuint(++added, <, 2048);
	}
	mapped_table_clear(&table);
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_set_nonfatal_assertions();
	generator = seeded_new();
	g_test_add_func("/heap-trend/leak", test_leak);
	g_test_add_func("/heap-trend/realloc", test_realloc);
	g_test_add_func("/heap-trend/filled-cache", test_filled_cache);
	g_test_add_func("/heap-trend/sawtooth", test_sawtooth);
	g_test_add_func("/heap-trend/sampling-noise", test_sampling_noise);
	g_test_add_func("/heap-trend/sampled-leak", test_sampled_leak);
	g_test_add_func("/heap-trend/encoding", test_encoding);
	g_test_add_func("/heap-trend/table", test_table);
	return g_test_run();
}
