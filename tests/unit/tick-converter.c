/* The conversion of cycle counts to nanoseconds follows its anchors, and never runs backwards. */
#include "probes/drain/tick-converter.h"

#include "tests/unit/seeded.h"

#define ANCHORS (3 * TICK_CONVERTER_ANCHORS)

/* The kernel keeps correcting this clock's rate, and the anchors come at uneven intervals. */
static void test_follows_anchors(void)
{
	g_autoptr(GRand) random = seeded_new();
	g_autofree struct tick_converter *converter = g_new0(struct tick_converter, 1);
	struct anchor anchors[ANCHORS] = { { 1000, 5000 } };
	uint64_t previous = 0;

	converter->source = CLOCK_SOURCE_CYCLES;
	tick_converter_add_anchor(converter, anchors[0]);
	for (size_t i = 1; i < ANCHORS; i++) {
		uint64_t ticks = 100 + seeded_below(random, 1 << 24);
		uint64_t ns = ticks * (4000 + seeded_below(random, 10)) / 10000;

		anchors[i] =
			(struct anchor){ anchors[i - 1].ticks + ticks, anchors[i - 1].ns + ns };
		tick_converter_add_anchor(converter, anchors[i]);
	}
	for (size_t i = 0; i + 1 < ANCHORS; i++) {
		uint64_t length = anchors[i + 1].ticks - anchors[i].ticks;
		uint64_t offsets[] = { 0, seeded_below(random, length), length - 1 };

		for (size_t j = 0; j < G_N_ELEMENTS(offsets); j++) {
			uint64_t ns = tick_converter_ns(converter, anchors[i].ticks + offsets[j]);
			uint64_t exact = anchors[i].ns +
					 offsets[j] * (anchors[i + 1].ns - anchors[i].ns) / length;
			/* One straight line replaces the anchors that were dropped. */
			double allowed = i >= ANCHORS - TICK_CONVERTER_ANCHORS
						 ? 1.5
						 : 2.5e-3 * (double)exact;

			g_assert_cmpuint(ns, >=, previous);
			g_assert_cmpfloat_with_epsilon((double)ns, (double)exact, allowed);
			previous = ns;
		}
	}
}

static void test_real_clocks(void)
{
	g_autofree struct tick_converter *converter = g_new(struct tick_converter, 1);

	tick_converter_init(converter, CLOCK_SOURCE_MONOTONIC);
	g_assert_cmpuint(tick_converter_ns(converter, 12345), ==, 12345);

	tick_converter_init(converter, CLOCK_SOURCE_CYCLES);
	g_assert_cmpuint(tick_converter_ns(converter, 0), ==, converter->first.ns);

	uint64_t before = clock_monotonic_ns();
	uint64_t future = tick_converter_ns(converter, UINT64_MAX);

	g_assert_cmpuint(future, >=, before);
	g_assert_cmpuint(future, <=, clock_monotonic_ns());
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/tick-converter/follows-anchors", test_follows_anchors);
	g_test_add_func("/tick-converter/real-clocks", test_real_clocks);
	return g_test_run();
}
