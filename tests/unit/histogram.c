/* Checks the bins of a histogram, and a lock's worst waits, against the values that were added. */
#include "analysis/for-each.h"
#include "analysis/waits/lock-stats.h"
#include "tests/unit/seeded.h"

#define ROUNDS 200
#define VALUES_MAX 300

/* With two digits, values on both sides of a bin's edge never share one of the finer buckets. */
static uint64_t random_duration(GRand *random)
{
	uint64_t value = 1 + seeded_below(random, 99);

	for (unsigned digits = seeded_below(random, 12); digits; digits--)
		value *= 10;
	return value;
}

static void check_bins(const Histogram *histogram, const uint64_t *values, int count)
{
	g_autoptr(GArray) bins = histogram_bins(histogram);
	uint64_t edge = g_array_index(bins, HistogramBin, 0).from;
	uint64_t total = 0;

	for_each_element(const HistogramBin *, bin, bins) {
		uint64_t inside = 0;

		for (int i = 0; i < count; i++)
			inside += values[i] >= bin->from && values[i] < bin->to;
		g_assert_cmpuint(bin->count, ==, inside);
		g_assert_cmpuint(bin->from, ==, edge);
		g_assert_true(bin->to == 2 * edge || 2 * bin->to == 5 * edge);
		edge = bin->to;
		total += inside;
	}
	g_assert_cmpuint(total, ==, count);
}

static int compare_descending(const void *first, const void *second)
{
	uint64_t a = *(const uint64_t *)first;
	uint64_t b = *(const uint64_t *)second;

	return (a < b) - (a > b);
}

static void test_bins_and_worst_waits(void)
{
	g_autoptr(GRand) random = seeded_new();

	for (int round = 0; round < ROUNDS; round++) {
		LockStats *stats = lock_stats_new(&(LockOrigin){ 0 });
		int count = 1 + (int)seeded_below(random, VALUES_MAX);
		uint64_t values[VALUES_MAX];

		for (int i = 0; i < count; i++) {
			values[i] = random_duration(random);
			histogram_add(&stats->durations, values[i]);
			lock_stats_rank_wait(stats, &(WorstWait){ .wait_ns = values[i] });
		}
		check_bins(&stats->durations, values, count);
		qsort(values, count, sizeof *values, compare_descending);
		g_assert_cmpuint(stats->worst_waits->len, ==, MIN(count, WORST_WAITS_KEPT));
		for (unsigned i = 0; i < stats->worst_waits->len; i++)
			g_assert_cmpuint(g_array_index(stats->worst_waits, WorstWait, i).wait_ns,
					 ==, values[i]);
		lock_stats_free(stats);
	}
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/histogram/bins-and-worst-waits", test_bins_and_worst_waits);
	return g_test_run();
}
