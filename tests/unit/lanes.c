/* The timeline's lanes keep the longest stretches, and their grids lose no time of the others. */
#include "analysis/html/lanes.h"

#define STRETCHES 60000
#define THREADS (LANES_MAX + 20)
#define EPOCH_NS INT64_C(1700000000000000000)
#define LENGTH_NS 3000000007
#define GRID_KEYS 3

static ThreadLife threads[THREADS];

typedef struct {
	unsigned key;
	uint64_t from;
	uint64_t to;
} Period;

static uint64_t overlap(uint64_t from, uint64_t to, uint64_t other_from, uint64_t other_to)
{
	return MAX(MIN(to, other_to), MAX(from, other_from)) - MAX(from, other_from);
}

static uint64_t sum_grid(const TimeGrid *grid, unsigned key, uint64_t first, uint64_t last)
{
	uint64_t sum = 0;

	for_each_key(const TimeCell *, cell, grid->cells) {
		if (cell->key == key)
			sum += cell->ns * overlap(cell->first_step, cell->first_step + cell->steps,
						  first, last);
	}
	return sum;
}

static void check_random_steps(const TimeGrid *grid, const GArray *periods)
{
	uint64_t steps = LENGTH_NS / grid->step_ns + 1;
	uint64_t first = (uint64_t)g_test_rand_double_range(0, (double)steps);
	uint64_t last = first + 1 + (uint64_t)g_test_rand_double_range(0, (double)(steps - first));
	unsigned key = g_test_rand_int_range(0, GRID_KEYS);
	uint64_t expected = 0;

	for_each_element(const Period *, period, periods) {
		if (period->key == key)
			expected += overlap(period->from, period->to, first * grid->step_ns,
					    last * grid->step_ns);
	}
	g_assert_cmpuint(sum_grid(grid, key, first, last), ==, expected);
}

/* The periods have all lengths and overlap each other, as those of the shared lane do. */
static void test_grid_sums(void)
{
	g_autoptr(TimeGrid) grid = time_grid_new(LENGTH_NS, 500);
	g_autoptr(GArray) periods = g_array_new(false, false, sizeof(Period));

	for (int i = 0; i < 3000; i++) {
		uint64_t from = (uint64_t)g_test_rand_double_range(0, LENGTH_NS);
		uint64_t length = UINT64_C(1) << g_test_rand_int_range(0, 32);
		Period period = { i % GRID_KEYS, from, MIN(from + length, LENGTH_NS) };

		time_grid_add(grid, period.key, i % 2, period.from, period.to);
		g_array_append_val(periods, period);
		g_assert_cmpuint(g_hash_table_size(grid->cells), <=, 500);
		g_assert_true(i >= 500 || grid->step_ns == 1);
		check_random_steps(grid, periods);
	}
	g_assert_cmpuint(grid->step_ns, >, 1);
	g_assert_cmpuint(grid->step_ns, <, LENGTH_NS / 10);
}

static void test_grid_overflow(void)
{
	g_autoptr(TimeGrid) grid = time_grid_new(LENGTH_NS, 10);

	for (unsigned key = 0; key <= 10; key++) {
		g_assert_false(grid->has_overflowed);
		time_grid_add(grid, key, 0, 5, 500);
	}
	g_assert_true(grid->has_overflowed);
	g_assert_cmpuint(g_hash_table_size(grid->cells), ==, 0);
}

static int compare_longest_first(const void *first, const void *second)
{
	uint64_t a = *(const uint64_t *)first;
	uint64_t b = *(const uint64_t *)second;

	return (a < b) - (a > b);
}

static void check_random_waits(unsigned limit_shift)
{
	g_autoptr(Lanes) lanes = lanes_new(EPOCH_NS, EPOCH_NS + LENGTH_NS, limit_shift);
	const GArray *kept = lanes->classes[CLASS_LOCK_WAITS].kept;
	static uint64_t lengths[STRETCHES];
	uint64_t in_stretches = 0, longest = 0, others = 0;

	for (int i = 0; i < STRETCHES; i++) {
		Stretch stretch = { .thread = &threads[i % THREADS], .kind = STRETCH_BLOCKED };

		lengths[i] = g_test_rand_int_range(10, 1000000);
		stretch.runnable_ns = 3;
		stretch.slice.kind = LOCK_MUTEX;
		stretch.slice.from_ns = EPOCH_NS + g_test_rand_int_range(0, 2000000000);
		stretch.slice.to_ns = stretch.slice.from_ns + (int64_t)lengths[i];
		lanes_add(lanes, &stretch);
	}
	qsort(lengths, STRETCHES, sizeof *lengths, compare_longest_first);
	for (unsigned i = 0; i < STRETCHES; i++)
		*(i < kept->len ? &longest : &others) += lengths[i];
	for_each_element(const Stretch *, stretch, kept)
		in_stretches += stretch->slice.to_ns - stretch->slice.from_ns;

	uint64_t merged = lanes->classes[CLASS_LOCK_WAITS].merged;

	g_assert_cmpuint(kept->len, ==, 30000 >> limit_shift);
	g_assert_cmpuint(merged, ==, STRETCHES - kept->len);
	g_assert_cmpuint(in_stretches, ==, longest);
	g_assert_cmpuint(sum_grid(lanes->merged, STRETCH_RUNNABLE, 0, UINT64_MAX), ==, 3 * merged);
	g_assert_cmpuint(sum_grid(lanes->merged, STRETCH_BLOCKED, 0, UINT64_MAX), ==,
			 others - 3 * merged);
	g_assert_cmpuint(lanes->threads->len, ==, LANES_MAX + 1);
}

static void test_random_waits(void)
{
	check_random_waits(0);
	check_random_waits(10);
}

static void test_absurd_times(void)
{
	g_autoptr(Lanes) lanes = lanes_new(INT64_MIN, INT64_MAX, 16);
	Stretch stretch = { .thread = threads,
			    .kind = STRETCH_HOLD,
			    .slice = { .from_ns = INT64_MIN, .to_ns = INT64_MAX } };

	lanes_add(lanes, &stretch);
	lanes_add(lanes, &stretch);
	g_assert_cmpuint(lanes->length_ns, <, UINT64_C(1) << 53);
	g_assert_cmpuint(sum_grid(lanes->merged, STRETCH_HOLD, 0, UINT64_MAX), ==,
			 lanes->length_ns);
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/lanes/grid-sums", test_grid_sums);
	g_test_add_func("/lanes/grid-overflow", test_grid_overflow);
	g_test_add_func("/lanes/random-waits", test_random_waits);
	g_test_add_func("/lanes/absurd-times", test_absurd_times);
	return g_test_run();
}
