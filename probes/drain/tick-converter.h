/*
 * Converts ticks to the kernel's monotonic nanoseconds, which are also LTTng's.
 *
 * An anchor is a reading of both clocks at once. Ticks are placed on the straight line between
 * the anchors on either side, so the result follows the kernel's corrections without drifting,
 * and never runs backwards.
 */
#pragma once

#include <stddef.h>
#include <urcu/compiler.h>

#include "weft/clock.h"

#define TICK_CONVERTER_ANCHORS 256

struct anchor {
	uint64_t ticks;
	uint64_t ns;
};

struct tick_converter {
	enum clock_source source;
	struct anchor first; /* Kept for ticks that are older than all the others. */
	struct anchor anchors[TICK_CONVERTER_ANCHORS];
	uint64_t count;

	/* The stretch that the last conversion fell in; the next one mostly does too. */
	struct anchor from;
	uint64_t length_ticks;
	double ns_per_tick;
};

void tick_converter_init(struct tick_converter *converter, enum clock_source source);

/* Sets an anchor, and returns its nanoseconds. */
uint64_t tick_converter_now(struct tick_converter *converter);

/* Ignores an anchor that does not advance both clocks. */
void tick_converter_add_anchor(struct tick_converter *converter, struct anchor anchor);

/* For durations, by the average rate so far. */
uint64_t tick_converter_duration_ns(const struct tick_converter *converter, uint64_t ticks);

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
