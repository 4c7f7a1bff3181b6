/* The heap over time, in a fixed number of steps that get longer as the trace does. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define CURVE_STEPS 512

typedef struct {
	uint64_t from;
	unsigned step_bits; /* A step lasts two to this power of nanoseconds. */
	size_t count;
	uint64_t level;
	uint64_t highest[CURVE_STEPS];

	/* What samples add to the level is noisy, so it is averaged over each step. */
	double unseen; /* It holds from the last curve_set() on. */
	uint64_t elapsed;
	double unseen_area[CURVE_STEPS];
} Curve;

void curve_init(Curve *curve, uint64_t from);

/* The level holds from @time on. An earlier time than the last counts as the last. */
void curve_set(Curve *curve, uint64_t time, uint64_t level);

/* The highest level in a step, plus the average of what was unseen in it. */
double curve_value(const Curve *curve, size_t step);
