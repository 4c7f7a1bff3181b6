/* Keeps the heap's size over time, in a fixed number of steps that get longer as the trace does. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define CURVE_STEPS 512

typedef struct {
	uint64_t from;
	unsigned step_bits; /* A step lasts two to this power of nanoseconds. */
	size_t count;
	int64_t level; /* It can be negative if it counts from an unknown start. */
	int64_t highest[CURVE_STEPS];

	/*
	 * @level counts only the recorded blocks. The estimate of the other blocks is noisy, so it
	 * is averaged over each step.
	 */
	double unrecorded_bytes; /* That estimate, which holds from the last curve_set() on. */
	uint64_t elapsed;
	double unrecorded_area[CURVE_STEPS];
} Curve;

void curve_init(Curve *curve, uint64_t from);

/* The level holds from @time on. If @time is earlier than the last one, the last one is used. */
void curve_set(Curve *curve, uint64_t time, int64_t level);

/* Returns the highest level in a step, plus the step's average of the unrecorded bytes. */
double curve_value(const Curve *curve, size_t step);
