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

#define TIMELINE_ANCHORS 256

struct anchor {
	uint64_t ticks;
	uint64_t ns;
};

struct timeline {
	enum clock_source source;
	struct anchor first; /* Kept for ticks that are older than all the others. */
	struct anchor anchors[TIMELINE_ANCHORS];
	uint64_t count;

	/* The stretch that the last conversion fell in; the next one mostly does too. */
	struct anchor from;
	uint64_t length_ticks;
	double ns_per_tick;
};

void timeline_init(struct timeline *timeline, enum clock_source source);

/* Sets an anchor, and returns its nanoseconds. */
uint64_t timeline_now(struct timeline *timeline);

/* Ignores an anchor that does not advance both clocks. */
void timeline_add(struct timeline *timeline, struct anchor anchor);

/* For durations, by the average rate so far. */
uint64_t timeline_duration_ns(const struct timeline *timeline, uint64_t ticks);

uint64_t timeline_seek(struct timeline *timeline, uint64_t ticks);

/* Ticks from before the first anchor, or from the future, give the nearest known time. */
static inline uint64_t timeline_ns(struct timeline *timeline, uint64_t ticks)
{
	uint64_t offset = ticks - timeline->from.ticks;

	if (caa_likely(offset < timeline->length_ticks))
		return timeline->from.ns +
		       (int64_t)((double)(int64_t)offset * timeline->ns_per_tick);
	return timeline->source == CLOCK_SOURCE_MONOTONIC ? ticks : timeline_seek(timeline, ticks);
}
