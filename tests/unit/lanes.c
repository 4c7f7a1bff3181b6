/* The timeline's lanes keep the longest spans, and lose no time of the others. */
#include "analysis/html/lanes.h"

#define MOMENTS 100000
#define THREADS (LANES_MAX + 20)
#define EPOCH_NS INT64_C(1700000000000000000)

static const Process process;

static int compare_longest_first(const void *first, const void *second)
{
	uint64_t a = ((const TimelineEvent *)first)->duration_ns;
	uint64_t b = ((const TimelineEvent *)second)->duration_ns;

	return (a < b) - (a > b);
}

/* The waits spread out in both directions, so that the bins must grow many times. */
static GArray *add_random_waits(Lanes *lanes, GRand *random)
{
	GArray *moments = g_array_new(false, false, sizeof(TimelineEvent));

	for (int64_t i = 0; i < MOMENTS; i++) {
		TimelineEvent event = { .kind = TIMELINE_WAIT,
					.process = &process,
					.lock = "lock" };

		event.thread.tid = g_rand_int_range(random, 1, THREADS + 1);
		event.time_ns = EPOCH_NS + i * i * g_rand_int_range(random, -10, 10);
		event.duration_ns = (uint64_t)MOMENTS * g_rand_int_range(random, 0, 20000) + i;
		lanes->listener.on_event(&event, lanes->listener.data);
		g_array_append_val(moments, event);
	}
	g_array_sort(moments, compare_longest_first);
	return moments;
}

static void check_kept(const Lanes *lanes, const GArray *moments, unsigned count)
{
	const GArray *spans = lanes->spans[SPAN_WAIT];
	uint64_t kept = 0, longest = 0;

	g_assert_cmpuint(spans->len, ==, count);
	for (unsigned i = 0; i < count; i++) {
		kept += g_array_index(spans, Span, i).duration_ns;
		longest += g_array_index(moments, TimelineEvent, i).duration_ns;
	}
	g_assert_cmpuint(kept, ==, longest);
}

static void check_bins(const Lanes *lanes, const GArray *moments, unsigned kept)
{
	uint64_t width = UINT64_C(1) << lanes->bin_shift;
	uint64_t first = lanes->first_ns / width;
	uint64_t expected[LANE_BINS] = { 0 };

	for (unsigned i = kept; i < moments->len; i++) {
		uint64_t from = g_array_index(moments, TimelineEvent, i).time_ns;
		uint64_t to = from + g_array_index(moments, TimelineEvent, i).duration_ns;

		g_assert_cmpuint(to / width - first, <, LANE_BINS);
		for (uint64_t bin = from / width; bin <= to / width; bin++)
			expected[bin - first] +=
				MIN(to, (bin + 1) * width) - MAX(from, bin * width);
	}
	for (unsigned bin = 0; bin < LANE_BINS; bin++) {
		uint64_t actual = 0;

		for (unsigned i = 0; i < lanes->lanes->len; i++) {
			const Lane *lane = lanes->lanes->pdata[i];

			actual += lanes_bin(lanes, &lane->merged[SPAN_WAIT], bin);
		}
		g_assert_cmpuint(actual, ==, expected[bin]);
	}
}

static void test_random_waits(void)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	g_autoptr(Lanes) lanes = lanes_new();
	g_autoptr(GArray) moments = add_random_waits(lanes, random);

	g_assert_cmpuint(lanes->lanes->len, ==, LANES_MAX + 1);
	for (unsigned count = lanes_capacity(SPAN_WAIT); count > 0; count /= 30) {
		lanes_keep(lanes, SPAN_WAIT, count);
		check_kept(lanes, moments, count);
		check_bins(lanes, moments, count);
	}
}

static void test_absurd_times(void)
{
	g_autoptr(Lanes) lanes = lanes_new();
	const TimelineEvent moments[] = {
		{ .kind = TIMELINE_HOLD, .time_ns = INT64_MIN, .duration_ns = 1 },
		{ .kind = TIMELINE_HOLD, .time_ns = INT64_MAX, .duration_ns = UINT64_MAX },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(moments); i++)
		lanes->listener.on_event(&moments[i], lanes->listener.data);
	lanes_keep(lanes, SPAN_HOLD, 0);

	const MergedSpans *merged = &((const Lane *)lanes->lanes->pdata[0])->merged[SPAN_HOLD];

	g_assert_cmpuint(merged->count, ==, 2);
	g_assert_cmpuint(lanes_bin(lanes, merged, 0), ==, 1);
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/lanes/random-waits", test_random_waits);
	g_test_add_func("/lanes/absurd-times", test_absurd_times);
	return g_test_run();
}
