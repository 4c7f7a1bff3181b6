/* Each stall calls for one snapshot, in whatever order the drain finds its waits. */
#include "collector/stalls.h"

#include <glib.h>

static void note_wait(uint64_t began, uint64_t until)
{
	stalls_note_wait(
		1, &(struct long_wait){ &(struct lock_identity){ .address = 64 }, began, until });
}

static bool takes_snapshot(void)
{
	bool is_wanted = stalls_want_snapshot();

	if (is_wanted)
		stalls_note_snapshot();
	return is_wanted;
}

static void test_one_snapshot_each(void)
{
	stalls_init(NS_PER_S);
	for (uint64_t began = 1000; began < 100000; began += 1000) {
		note_wait(began, began + 100);
		g_assert_true(takes_snapshot());

		/* The newer waiter is found first. */
		note_wait(began + 150, began + 300);
		note_wait(began, began + 300);
		g_assert_false(takes_snapshot());

		/* The stall's end is found only after the first wait of the next. */
		note_wait(began + 500, began + 700);
		note_wait(began, began + 400);
		g_assert_true(takes_snapshot());
	}
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/stalls/one-snapshot-each", test_one_snapshot_each);
	return g_test_run();
}
