#include "analysis/subjects/heap/sampled-peak.h"

#include <math.h>
#include <stdbool.h>

#define BOTH_HALVES 3

/* A change in the measuring half. */
struct change {
	PeakShare *share;
	uint64_t time;
	Sum amount;
};

/* One half, in its role of choosing the moments. */
struct chooser {
	double level;
	uint64_t since;  /* When it reached that level. */
	bool has_risen;  /* To that level, which is a local maximum if it falls next. */
	double highest;  /* A local maximum at this level has a weight of 1. */
	double weight;   /* Of all the local maxima so far. */
	GArray *changes; /* Those that came at this level. Their weight is known when it ends. */
};

struct SampledPeak {
	double interval;
	GRand *random;
	struct chooser choosers[PEAK_HALVES];
};

SampledPeak *sampled_peak_new(uint64_t interval, uint32_t seed)
{
	SampledPeak *peak = g_new0(SampledPeak, 1);

	peak->interval = (double)interval;
	peak->random = g_rand_new_with_seed(seed);
	for (int half = 0; half < PEAK_HALVES; half++) {
		peak->choosers[half].has_risen = true;
		peak->choosers[half].changes = g_array_new(false, false, sizeof(struct change));
	}
	return peak;
}

void sampled_peak_free(SampledPeak *peak)
{
	for (int half = 0; half < PEAK_HALVES; half++)
		g_array_unref(peak->choosers[half].changes);
	g_rand_free(peak->random);
	g_free(peak);
}

/* Each half is like a sample of its own, taken at twice the interval. */
static double chance_in_half(const SampledPeak *peak, uint64_t size)
{
	return -expm1(-((double)size + 1) / (PEAK_HALVES * peak->interval));
}

unsigned sampled_peak_deal(SampledPeak *peak, uint64_t size)
{
	double chance = chance_in_half(peak, size);

	/* The chance of being in both halves, given that it is in at least one. */
	if (g_rand_double(peak->random) < chance / (2 - chance))
		return BOTH_HALVES;
	return 1U << g_rand_int_range(peak->random, 0, PEAK_HALVES);
}

/* The weight of a local maximum at @level, beside one at @highest. */
static double weight_at(const SampledPeak *peak, double level, double highest)
{
	return level < highest ? exp((level - highest) / peak->interval) : 1;
}

static void add_scaled(Sum *sum, Sum amount, double factor)
{
	sum->value += factor * amount.value;
	sum->variance += factor * amount.variance;
}

/* A share is brought to the chooser's scale only when it is used, so a new peak costs nothing. */
static Sum absent_of(const SampledPeak *peak, const struct chooser *chooser, const PeakShare *share)
{
	Sum absent = { 0 };

	add_scaled(&absent, share->absent, weight_at(peak, share->highest, chooser->highest));
	return absent;
}

/* The weight of a local maximum is spread evenly over the time that it lasted. */
static void end_level(const SampledPeak *peak, struct chooser *chooser, uint64_t time,
		      bool is_maximum)
{
	double weight = 0;

	if (is_maximum) {
		chooser->weight *= weight_at(peak, chooser->highest, chooser->level);
		chooser->highest = MAX(chooser->highest, chooser->level);
		weight = weight_at(peak, chooser->level, chooser->highest);
	}
	for (unsigned i = 0; i < chooser->changes->len; i++) {
		const struct change *change = &g_array_index(chooser->changes, struct change, i);
		PeakShare *share = change->share;
		double elapsed = change->time > chooser->since && time > chooser->since
					 ? (double)(MIN(change->time, time) - chooser->since) /
						   (double)(time - chooser->since)
					 : 0;

		share->absent = absent_of(peak, chooser, share);
		share->highest = chooser->highest;
		add_scaled(&share->absent, change->amount, chooser->weight + elapsed * weight);
		add_scaled(&share->live, change->amount, 1);
	}
	g_array_set_size(chooser->changes, 0);
	chooser->weight += weight;
	chooser->since = time;
}

void sampled_peak_change(SampledPeak *peak, PeakShare *shares, uint64_t time, uint64_t size,
			 unsigned halves, int sign)
{
	double weight = halves == PEAK_EXACT ? 1 : 1 / chance_in_half(peak, size);
	double bytes = (double)size;
	Sum amount = { sign * weight * bytes, sign * weight * (weight - 1) * bytes * bytes };

	if (halves == PEAK_EXACT)
		halves = BOTH_HALVES;
	for (int half = 0; half < PEAK_HALVES; half++) {
		struct chooser *chooser = &peak->choosers[half];

		if (halves & 1U << half) {
			end_level(peak, chooser, time, chooser->has_risen && sign < 0);
			chooser->level += amount.value;
			chooser->has_risen = sign > 0;
		}
		if (halves & 1U << !half)
			g_array_append_vals(chooser->changes,
					    &(struct change){ &shares[half], time, amount }, 1);
	}
}

void sampled_peak_close(SampledPeak *peak, uint64_t time)
{
	for (int half = 0; half < PEAK_HALVES; half++)
		end_level(peak, &peak->choosers[half], time, peak->choosers[half].has_risen);
}

Sum sampled_peak_of(const SampledPeak *peak, const PeakShare *shares)
{
	Sum sum = { 0 };

	for (int half = 0; half < PEAK_HALVES; half++) {
		const struct chooser *chooser = &peak->choosers[half];

		add_scaled(&sum, shares[half].live, 1);
		add_scaled(&sum, absent_of(peak, chooser, &shares[half]), -1 / chooser->weight);
	}
	return (Sum){ sum.value / PEAK_HALVES, sum.variance / (PEAK_HALVES * PEAK_HALVES) };
}
