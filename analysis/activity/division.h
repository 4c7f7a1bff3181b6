/*
 * Divides a window's time among the gaps between its waits, and the waits themselves.
 *
 * The kernel's counters say how long the thread was running and runnable. That time fills the gaps,
 * and only what does not fit there is taken out of the waits. If some of the gaps is left over, the
 * thread was blocked where no wrapper saw it.
 */
#pragma once

#include "analysis/activity/window.h"
#include "weft/clock.h"

/* The collector looks at a thread about this often. */
#define SAMPLE_NEAR_NS ((int64_t)(10 * NS_PER_MS))

/* What the rest of a window's gaps consists of. */
struct gap_times {
	int64_t running;
	int64_t runnable;
	int64_t blocked;
	/* A block began before it was first seen from outside, and ended after it last was. */
	int64_t margin;   /* How far each is taken to reach beyond that. */
	int64_t reserved; /* The part of @blocked that is kept for those margins. */
};

/* The rest of the wait is blocked. */
struct wait_times {
	int64_t running;
	int64_t runnable;
};

struct division {
	struct gap_times gaps;
	GArray *wait_times; /* One for each of the window's waits. */
};

void division_make(struct division *division, const struct life *life, const struct window *window);

/* Takes @length from the gaps' times, in proportion to those that are not reserved. */
struct gap_times division_take_gap(struct gap_times *gaps, int64_t length, bool in_margin);
