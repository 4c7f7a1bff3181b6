#include "analysis/subjects/heap/trend.h"

#include "analysis/profile/estimate.h"
#include "weft/clock.h"

/* Fewer rises than this may be the stages of starting up. */
#define RISES_MIN 4

/* A rise is at least one in this many parts of all that the stack has gained. */
#define RISE_PARTS 64

/* A sampled gain must exceed this many standard deviations, as many stacks are examined. */
#define GAIN_DEVIATIONS 3

/* A stack has settled if it has kept this share of its bytes for this many steps. */
#define SETTLED_SHARE 0.9
#define SETTLED_STEPS 3

struct levels {
	size_t count;
	const float *lowest;
	double kept[HEAP_HISTORY_STEPS]; /* The lowest level from each step on. */
};

/* Returns the highest level before the step @end. Starting up may need more, and is left out. */
static double highest_before(const struct levels *levels, size_t end)
{
	double highest = 0;

	for (size_t step = levels->count / 4; step < end; step++)
		highest = MAX(highest, levels->lowest[step]);
	return highest;
}

/* Lists the steps in which the kept bytes rose. Every stack rises after the first step. */
static size_t find_rises(const struct levels *levels, size_t *rises)
{
	double least = (levels->kept[levels->count - 1] - levels->kept[1]) / RISE_PARTS;
	double reached = levels->kept[1];
	size_t count = 0;

	for (size_t step = 2; step < levels->count; step++) {
		if (levels->kept[step] > reached + least) {
			rises[count++] = step;
			reached = levels->kept[step];
		}
	}
	return count;
}

/* Whether no one pause makes up most of the time, and the next rise is not overdue. */
static bool keeps_rising(const struct levels *levels, const size_t *rises, size_t count)
{
	size_t last = rises[count - 1];
	size_t longest = 0;

	for (size_t i = 1; i < count; i++)
		longest = MAX(longest, rises[i] - rises[i - 1]);
	return 3 * longest <= 2 * (last - rises[0]) && levels->count - 1 - last <= 2 * longest;
}

/* Rules out the chance of sampling, and the rising edge of a sawtooth. */
static bool is_real_gain(const struct levels *levels, size_t first, Sum live)
{
	double before = MAX(levels->kept[first - 1], 0);
	double now = levels->kept[levels->count - 1];
	double gain = now - before;
	/* The earlier level was an estimate too, with a variance in proportion to its size. */
	double variance = MAX(live.variance, 0) * (before + now) / live.value;

	return gain >= HEAP_HISTORY_BYTES_MIN && gain > GAIN_DEVIATIONS * sqrt(variance) &&
	       now >= highest_before(levels, first) + gain / 2;
}

Trend trend_of(struct heap_history history, uint64_t elapsed_ns, Sum live)
{
	if (live.value < HEAP_HISTORY_BYTES_MIN)
		return (Trend){ .kind = TREND_NONE };
	heap_history_extend(&history, elapsed_ns, live.value);
	if (history.count <= RISES_MIN)
		return (Trend){ .kind = TREND_NONE };

	struct levels levels = { .count = history.count, .lowest = history.lowest };
	uint64_t step_ns = UINT64_C(1) << history.step_bits;
	size_t rises[HEAP_HISTORY_STEPS];
	double kept = live.value;

	for (size_t step = levels.count; step-- > 0;)
		levels.kept[step] = kept = MIN(kept, levels.lowest[step]);

	size_t count = find_rises(&levels, rises);

	/* The growth may have begun long after the first rises. */
	for (size_t skipped = 0; skipped + RISES_MIN <= count; skipped++) {
		size_t first = rises[skipped];
		size_t last = rises[count - 1];

		if (keeps_rising(&levels, rises + skipped, count - skipped) &&
		    is_real_gain(&levels, first, live))
			return (Trend){ TREND_GROWING,
					elapsed_ns - MIN(elapsed_ns, (first - 2) * step_ns),
					(levels.kept[last] - levels.kept[first]) * NS_PER_S /
						(double)((last - first) * step_ns) };
	}

	double settled = SETTLED_SHARE * MAX(live.value, highest_before(&levels, levels.count));

	for (size_t step = 0; step + SETTLED_STEPS < levels.count; step++) {
		if (levels.kept[step] >= settled)
			return (Trend){ TREND_SETTLED,
					.lasted_ns = elapsed_ns - MIN(elapsed_ns, step * step_ns) };
	}
	return (Trend){ .kind = TREND_NONE };
}
