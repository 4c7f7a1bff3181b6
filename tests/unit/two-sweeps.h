/*
 * Passes the same lock records through the sweep as they are, and by way of --min-wait, and
 * compares the results. Two runs of a program differ by far more than the two ways do.
 */
#pragma once

#include "analysis/waits/reorder-buffer.h"

typedef enum {
	FIGURE_WAITS, /* This and the next are by the waiter's stack. */
	FIGURE_WAIT_NS,
	FIGURE_BLAME_NS,      /* By the stacks of both the holder and the waiter. */
	FIGURE_SITE_BLAME_NS, /* By the holder's site and the waiter's stack. */
	FIGURE_TIMEOUTS,      /* The rest are by the kind of lock. */
	FIGURE_HANDOFFS,
	FIGURE_LONGEST_NS,
	FIGURES
} Figure;

typedef struct {
	uint64_t totals[FIGURES];      /* Those of the records as they are. */
	uint64_t differences[FIGURES]; /* The sums over all stacks, which cannot cancel out. */
	uint64_t records;
	uint64_t kept_records;
	uint64_t summed_waits;
	uint64_t late_records; /* Those that --min-wait made later than its own watermark. */
} SweepComparison;

typedef struct TwoSweeps TwoSweeps;

TwoSweeps *two_sweeps_new(uint64_t min_wait_ns);

/* Takes what a trace would have, in its order. A checkpoint begins with STEP_CHECKPOINT_DONE. */
void two_sweeps_add(TwoSweeps *sweeps, StepKind kind, int32_t tid, const struct record *record);
void two_sweeps_advance(TwoSweeps *sweeps, uint64_t watermark);

/* Ends the open waits at @time, and frees @sweeps. */
SweepComparison two_sweeps_finish(TwoSweeps *sweeps, uint64_t time);
