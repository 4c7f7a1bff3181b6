/*
 * Estimates the peak of a sampled heap.
 *
 * The samples give an unbiased estimate of the heap at any one moment, but the highest of those
 * estimates is too high: it comes when chance has kept the most samples alive. So the samples are
 * dealt into two independent halves. One half chooses the moments at which the heap was highest,
 * and the other half measures the heap at those moments; then they swap, and the two results are
 * averaged. Luck in the half that chooses cannot reach the half that measures, so the estimate is
 * never too high on average. It is too low if a spike is too small to stand out from the noise.
 *
 * Each local maximum of the choosing half counts, with a weight that falls exponentially with its
 * distance below the highest. A lone spike then gets all the weight, and on a plateau many moments
 * share it, which averages the noise away.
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

/* One stack's part, as measured at the moments that one half chooses. All zeroes is empty. */
typedef struct {
	Sum live;
	Sum absent;     /* Each change to @live, times the weight of the moments before it. */
	double highest; /* The level that the weights in @absent are relative to. */
} PeakShare;

typedef struct SampledPeak SampledPeak;

/* @interval is the mean number of bytes between samples. @seed decides how they are dealt. */
SampledPeak *sampled_peak_new(uint64_t interval, uint32_t seed);
void sampled_peak_free(SampledPeak *peak);

/* A bit for each half. A block that was recorded exactly is in both, as is nearly any large one. */
#define PEAK_EXACT 0

/* Chooses the halves for a sampled block. */
unsigned sampled_peak_deal(SampledPeak *peak, uint64_t size);

/*
 * Adds a block to the heap, or with a @sign of -1 removes it. @halves is what it was dealt, or
 * PEAK_EXACT. @shares is its stack's, one for each half, and must stay in place until the end.
 */
void sampled_peak_change(SampledPeak *peak, PeakShare *shares, uint64_t time, uint64_t size,
			 unsigned halves, int sign);

void sampled_peak_close(SampledPeak *peak, uint64_t time);

/* After that: what a stack had at the peak. */
Sum sampled_peak_of(const SampledPeak *peak, const PeakShare *shares);
