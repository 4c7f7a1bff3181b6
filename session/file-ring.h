/*
 * Divides --max-size for a stream to a relay. The relay keeps a ring of files for each CPU, and
 * LTTng writes over the oldest. A session gets half of the plan's size, which leaves room for the
 * sessions that follow an outage.
 */
#pragma once

#include "session/plan.h"

/* No packet may be larger than a file. */
#define FILE_RING_FILE_SIZE_MIN (64 << 10)

typedef struct {
	uint64_t files;
	uint64_t file_size;
} FileRing;

/* Returns the smallest ring if the plan's size is too small for it. */
FileRing file_ring_of(const Plan *plan);

/* Returns the least --max-size that has room for a ring. */
uint64_t file_ring_size_min(const Plan *plan);
