#include "analysis/subjects/heap/heap-curve.h"

#include <glib.h>

#define FIRST_STEP_BITS 10

void curve_init(Curve *curve, uint64_t from)
{
	*curve = (Curve){ .from = from, .step_bits = FIRST_STEP_BITS, .count = 1 };
}

static void add_step(Curve *curve)
{
	curve->unrecorded_area[curve->count] = 0;
	curve->highest[curve->count++] = curve->level;
}

static void double_steps(Curve *curve)
{
	/* The step that completes the last pair covers time in which nothing changed. */
	if (curve->count % 2)
		add_step(curve);
	curve->count /= 2;
	for (size_t i = 0; i < curve->count; i++) {
		curve->highest[i] = MAX(curve->highest[2 * i], curve->highest[2 * i + 1]);
		curve->unrecorded_area[i] =
			curve->unrecorded_area[2 * i] + curve->unrecorded_area[2 * i + 1];
	}
	curve->step_bits++;
}

static void add_unrecorded(Curve *curve, uint64_t elapsed)
{
	uint64_t step_ns = UINT64_C(1) << curve->step_bits;

	while (curve->unrecorded_bytes != 0 && curve->elapsed < elapsed) {
		size_t step = curve->elapsed >> curve->step_bits;
		uint64_t left = step_ns - (curve->elapsed & (step_ns - 1));
		uint64_t span = MIN(left, elapsed - curve->elapsed);

		curve->unrecorded_area[step] += curve->unrecorded_bytes * (double)span;
		curve->elapsed += span;
	}
	curve->elapsed = MAX(curve->elapsed, elapsed);
}

void curve_set(Curve *curve, uint64_t time, int64_t level)
{
	uint64_t elapsed = time > curve->from ? time - curve->from : 0;

	while (elapsed >> curve->step_bits >= CURVE_STEPS)
		double_steps(curve);
	while (curve->count <= elapsed >> curve->step_bits)
		add_step(curve);
	add_unrecorded(curve, elapsed);
	curve->highest[curve->count - 1] = MAX(curve->highest[curve->count - 1], level);
	curve->level = level;
}

double curve_value(const Curve *curve, size_t step)
{
	uint64_t began = (uint64_t)step << curve->step_bits;
	uint64_t span = MIN(curve->elapsed - began, UINT64_C(1) << curve->step_bits);

	return (double)curve->highest[step] + curve->unrecorded_area[step] / (double)MAX(span, 1);
}
