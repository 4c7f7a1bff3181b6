/*
 * Converts ticks to the kernel's monotonic nanoseconds, which are also LTTng's.
 *
 * An anchor is a reading of both clocks at once. Ticks are placed on the straight line between
 * the anchors on either side, so the result follows the kernel's corrections without drifting,
 * and never runs backwards.
 */
#pragma once

#include <urcu/compiler.h>

#include "weft/clock.h"

#define TICK_CONVERTER_ANCHORS 256

struct anchor {
	uint64_t ticks;
	uint64_t ns;
};

struct tick_converter {
	enum clock_source source;
	struct anchor first; /* It is kept for ticks that are older than all of @anchors. */
	struct anchor anchors[TICK_CONVERTER_ANCHORS];
	uint64_t count;

	/* The interval that the last conversion fell in. The next one usually falls there too. */
	struct anchor from;
	uint64_t length_ticks;
	double ns_per_tick;
};

void tick_converter_init(struct tick_converter *converter, enum clock_source source);

/* Reads both clocks and adds them as an anchor. Returns the time in nanoseconds. */
uint64_t tick_converter_now(struct tick_converter *converter);

/* Ignores an anchor that does not advance both clocks. */
void tick_converter_add_anchor(struct tick_converter *converter, struct anchor anchor);

/* Converts a duration, using the average rate since the first anchor. */
uint64_t tick_converter_duration_ns(const struct tick_converter *converter, uint64_t ticks);

/* The slow path of tick_converter_ns(). It finds the interval that @ticks falls in. */
uint64_t tick_converter_seek(struct tick_converter *converter, uint64_t ticks);

/* Ticks from before the first anchor, or from the future, give the nearest known time. */
static inline uint64_t tick_converter_ns(struct tick_converter *converter, uint64_t ticks)
{
	uint64_t offset = ticks - converter->from.ticks;

	if (caa_likely(offset < converter->length_ticks))
		return converter->from.ns +
		       (int64_t)((double)(int64_t)offset * converter->ns_per_tick);
	return converter->source == CLOCK_SOURCE_MONOTONIC ? ticks
							   : tick_converter_seek(converter, ticks);
}
