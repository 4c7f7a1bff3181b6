#include "analysis/subjects/heap/sampled-peak.h"

#include <math.h>
#include <stdbool.h>

#include "analysis/for-each.h"

#define BOTH_HALVES 3

/* A change in the measuring half. */
struct change {
	PeakPart *part;
	uint64_t time;
	Sum amount;
};

/* One half of the samples, in its role of finding the times at which the heap was highest. */
struct finder {
	double level;
	uint64_t since; /* When it reached that level. */
	bool has_risen; /* It rose to that level, which is thus a local maximum if it falls next. */
	double highest; /* A local maximum at this level has a weight of 1. */
	double weight;  /* The total weight of the local maxima so far. */
	/* The other half's changes during this level, whose weight is not yet known. */
	GArray *changes;
};

struct SampledPeak {
	double interval;
	GRand *random;
	struct finder finders[PEAK_HALVES];
};

SampledPeak *sampled_peak_new(uint64_t interval, uint32_t seed)
{
	SampledPeak *peak = g_new0(SampledPeak, 1);

	peak->interval = (double)interval;
	peak->random = g_rand_new_with_seed(seed);
	for (int half = 0; half < PEAK_HALVES; half++) {
		peak->finders[half].has_risen = true;
		peak->finders[half].changes = g_array_new(false, false, sizeof(struct change));
	}
	return peak;
}

void sampled_peak_free(SampledPeak *peak)
{
	for (int half = 0; half < PEAK_HALVES; half++)
		g_array_unref(peak->finders[half].changes);
	g_rand_free(peak->random);
	g_free(peak);
}

/* Each half is like a sample of its own, taken at twice the interval. */
static double chance_in_half(const SampledPeak *peak, uint64_t size)
{
	return -expm1(-((double)size + 1) / (PEAK_HALVES * peak->interval));
}

unsigned sampled_peak_assign(SampledPeak *peak, uint64_t size)
{
	double chance = chance_in_half(peak, size);

	/* The chance of being in both halves, given that it is in at least one. */
	if (g_rand_double(peak->random) < chance / (2 - chance))
		return BOTH_HALVES;
	return 1U << g_rand_int_range(peak->random, 0, PEAK_HALVES);
}

/* Returns the weight of a local maximum at @level, relative to one at @highest. */
static double weight_at(const SampledPeak *peak, double level, double highest)
{
	return level < highest ? exp((level - highest) / peak->interval) : 1;
}

/* A part is rescaled to the highest level only when it is used, so a new peak costs nothing. */
static Sum absent_of(const SampledPeak *peak, const struct finder *finder, const PeakPart *part)
{
	Sum absent = { 0 };

	sum_add(&absent, part->absent, weight_at(peak, part->highest, finder->highest));
	return absent;
}

/* The weight of a local maximum is spread evenly over the time that it lasted. */
static void end_level(const SampledPeak *peak, struct finder *finder, uint64_t time,
		      bool is_maximum)
{
	double weight = 0;

	if (is_maximum) {
		finder->weight *= weight_at(peak, finder->highest, finder->level);
		finder->highest = MAX(finder->highest, finder->level);
		weight = weight_at(peak, finder->level, finder->highest);
	}
	for_each_element(const struct change *, change, finder->changes) {
		PeakPart *part = change->part;
		double elapsed = change->time > finder->since && time > finder->since
					 ? (double)(MIN(change->time, time) - finder->since) /
						   (double)(time - finder->since)
					 : 0;

		part->absent = absent_of(peak, finder, part);
		part->highest = finder->highest;
		sum_add(&part->absent, change->amount, finder->weight + elapsed * weight);
		sum_add(&part->live, change->amount, 1);
	}
	g_array_set_size(finder->changes, 0);
	finder->weight += weight;
	finder->since = time;
}

void sampled_peak_change(SampledPeak *peak, PeakPart *parts, uint64_t time, uint64_t size,
			 unsigned halves, int sign)
{
	double weight = halves == PEAK_EXACT ? 1 : 1 / chance_in_half(peak, size);
	double bytes = (double)size;
	Sum amount = { sign * weight * bytes, sign * weight * (weight - 1) * bytes * bytes };

	if (halves == PEAK_EXACT)
		halves = BOTH_HALVES;
	for (int half = 0; half < PEAK_HALVES; half++) {
		struct finder *finder = &peak->finders[half];

		if (halves & 1U << half) {
			end_level(peak, finder, time, finder->has_risen && sign < 0);
			finder->level += amount.value;
			finder->has_risen = sign > 0;
		}
		if (halves & 1U << !half)
			g_array_append_vals(finder->changes,
					    &(struct change){ &parts[half], time, amount }, 1);
	}
}

void sampled_peak_close(SampledPeak *peak, uint64_t time)
{
	for (int half = 0; half < PEAK_HALVES; half++)
		end_level(peak, &peak->finders[half], time, peak->finders[half].has_risen);
}

Sum sampled_peak_of(const SampledPeak *peak, const PeakPart *parts)
{
	Sum sum = { 0 };

	for (int half = 0; half < PEAK_HALVES; half++) {
		const struct finder *finder = &peak->finders[half];

		sum_add(&sum, parts[half].live, 1);
		sum_add(&sum, absent_of(peak, finder, &parts[half]), -1 / finder->weight);
	}
	return (Sum){ sum.value / PEAK_HALVES, sum.variance / (PEAK_HALVES * PEAK_HALVES) };
}
