/* The waker table may forget, but it must never name a thread that did not stamp the key last. */
#include <glib.h>

#include "tests/unit/seeded.h"
#include "weft/wakers.h"

#define ROUNDS 100000

/* Stamps random keys among @pipes pipes. Returns the share of look-ups that found their stamp. */
static double stamp_and_find(unsigned pipes)
{
	g_autofree struct waker_stamp *last = g_new0(struct waker_stamp, 2 * pipes);
	g_autoptr(GRand) random = seeded_new();
	static struct waker_table table;
	unsigned found = 0;
	unsigned expected = 0;

	table = (struct waker_table){ 0 };
	for (uint64_t now = 100; now < ROUNDS; now++) {
		unsigned end = seeded_below(random, 2 * pipes);
		uint64_t key = waker_key_of_file(12, 5000 + end / 2) | end % 2;
		uint64_t since = now - seeded_below(random, 100);
		struct waker waker = waker_table_find(&table, key, since, now);

		if (last[end].key && (!last[end].ended || last[end].ended >= since))
			expected++;
		else
			g_assert_cmpint(waker.pid, ==, 0);
		if (waker.pid) {
			found++;
			g_assert_cmpint(waker.pid, ==, last[end].thread >> 32);
			g_assert_cmpint(waker.tid, ==, (int32_t)last[end].thread);
			g_assert_cmpuint(waker.time, ==,
					 last[end].began >= since ? last[end].began : now);
		}
		last[end] = (struct waker_stamp){ key, now << 32 | (now + 1), now,
						  seeded_below(random, 2) ? now : 0 };
		waker_table_stamp(&table, last[end]);
	}
	return (double)found / expected;
}

static void test_few_pipes(void)
{
	g_assert_cmpfloat(stamp_and_find(100), >, 0.9);
}

static void test_colliding_pipes(void)
{
	double share = stamp_and_find(10000);

	g_assert_true(share > 0.1 && share < 0.9);
}

static void test_pairs(void)
{
	static struct waker_table table;

	waker_table_pair(&table, 7, 9);
	g_assert_cmpuint(waker_table_peer(&table, 7), ==, 9);
	g_assert_cmpuint(waker_table_peer(&table, 9), ==, 7);
	g_assert_cmpuint(waker_table_peer(&table, 7 + WAKER_PAIRS), ==, 0);
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/wakers/few-pipes", test_few_pipes);
	g_test_add_func("/wakers/colliding-pipes", test_colliding_pipes);
	g_test_add_func("/wakers/pairs", test_pairs);
	return g_test_run();
}
