#include "analysis/heap/heap-curve.h"

#include <glib.h>

#define FIRST_STEP_BITS 10

void curve_init(Curve *curve, uint64_t from)
{
	*curve = (Curve){ .from = from, .step_bits = FIRST_STEP_BITS, .count = 1 };
}

static void double_steps(Curve *curve)
{
	/* What fills up the last pair is time in which nothing changed. */
	if (curve->count % 2)
		curve->highest[curve->count++] = curve->level;
	curve->count /= 2;
	for (size_t i = 0; i < curve->count; i++)
		curve->highest[i] = MAX(curve->highest[2 * i], curve->highest[2 * i + 1]);
	curve->step_bits++;
}

void curve_set(Curve *curve, uint64_t time, uint64_t level)
{
	uint64_t elapsed = time > curve->from ? time - curve->from : 0;

	while (elapsed >> curve->step_bits >= CURVE_STEPS)
		double_steps(curve);
	while (curve->count <= elapsed >> curve->step_bits)
		curve->highest[curve->count++] = curve->level;
	curve->highest[curve->count - 1] = MAX(curve->highest[curve->count - 1], level);
	curve->level = level;
}
