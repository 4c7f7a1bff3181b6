/*
 * Tells a stack whose live bytes keep growing from one that rose once and stayed, and both from one
 * that only goes up and down.
 *
 * It looks at the bytes that were kept for good: at each moment, the lowest level from then on.
 * Whatever is freed again, however late, is thereby left out.
 */
#pragma once

#include "analysis/subjects/heap/sampled-peak.h"
#include "weft/heap-live.h"

typedef struct {
	enum {
		TREND_NONE,
		TREND_GROWING,
		TREND_SETTLED
	} kind;
	uint64_t lasted_ns; /* For how long the stack has been growing, or has stayed as it is. */
	double bytes_per_second;
} Trend;

/* @live is the stack's level at @elapsed_ns, which is the end of @history. */
Trend trend_of(struct heap_history history, uint64_t elapsed_ns, Sum live);
