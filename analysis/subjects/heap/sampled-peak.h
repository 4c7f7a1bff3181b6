/*
 * Estimates the peak of a sampled heap.
 *
 * The samples give an unbiased estimate of the heap at any one time, but the highest of those
 * estimates is too high: it comes when chance has kept the most samples alive. So the samples are
 * split at random into two independent halves. One half finds the times at which the heap was
 * highest, and the other half measures the heap at those times. Then they swap, and the two results
 * are averaged. Chance in one half cannot affect the other, so the estimate is never too high on
 * average. It is too low if a spike is too small to stand out from the noise.
 *
 * Each local maximum of the finding half counts, with a weight that falls exponentially with its
 * distance below the highest. A lone spike then gets all the weight. On a plateau the weight is
 * spread over many maxima, which averages the noise away.
 */
#pragma once

#include <glib.h>
#include <stdint.h>

#define PEAK_HALVES 2

/* A sum of weighted samples. */
typedef struct {
	double value;
	double variance;
} Sum;

static inline void sum_add(Sum *sum, Sum amount, double factor)
{
	sum->value += factor * amount.value;
	sum->variance += factor * amount.variance;
}

/* One stack's part of the peak, measured at the times that one half finds. It starts zeroed. */
typedef struct {
	Sum live;
	Sum absent; /* The sum of each change to @live times the weight of the maxima before it. */
	double highest; /* The level that the weights in @absent are relative to. */
} PeakPart;

typedef struct SampledPeak SampledPeak;

/* @interval is the mean number of bytes between samples. @seed decides how they are split. */
SampledPeak *sampled_peak_new(uint64_t interval, uint32_t seed);
void sampled_peak_free(SampledPeak *peak);

/*
 * A block's halves have a bit for each half. This value instead marks a block that was recorded
 * exactly. Such a block is in both halves, as is nearly every large one.
 */
#define PEAK_EXACT 0

/* Chooses the halves for a sampled block. */
unsigned sampled_peak_assign(SampledPeak *peak, uint64_t size);

/*
 * Adds a block to the heap, or with a @sign of -1 removes it. @halves is from sampled_peak_assign()
 * or is PEAK_EXACT. @parts is its stack's array of one for each half, and must never move.
 */
void sampled_peak_change(SampledPeak *peak, PeakPart *parts, uint64_t time, uint64_t size,
			 unsigned halves, int sign);

void sampled_peak_close(SampledPeak *peak, uint64_t time);

/* Returns what a stack had at the peak. Call it after sampled_peak_close(). */
Sum sampled_peak_of(const SampledPeak *peak, const PeakPart *parts);
