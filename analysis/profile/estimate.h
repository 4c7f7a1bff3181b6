/* A figure that may come from samples, together with how far it may be from the truth. */
#pragma once

#include <glib.h>
#include <math.h>
#include <stdint.h>

/* The number of standard deviations on either side of a 95% confidence interval. */
#define DEVIATIONS_95 1.96

typedef struct {
	uint64_t value;
	double variance; /* It is 0 for an exact figure. */
} Estimate;

/* For a time that was counted in ticks of a clock. With a @tick_ns of 0 it is exact. */
static inline Estimate estimate_from_ticks(uint64_t ns, uint64_t tick_ns)
{
	return (Estimate){ ns, (double)ns * (double)tick_ns };
}

/* Returns half the width of the 95% confidence interval. */
static inline uint64_t estimate_error(Estimate estimate)
{
	return estimate.variance > 0
		       ? (uint64_t)MIN(ceil(DEVIATIONS_95 * sqrt(estimate.variance)), 0x1p63)
		       : 0;
}

static inline void estimate_add(Estimate *sum, Estimate part)
{
	sum->value += part.value;
	sum->variance += part.variance;
}
