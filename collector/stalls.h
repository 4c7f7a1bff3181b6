/*
 * Groups long waits into stalls, so that a flight recorder writes one snapshot for each. A stall is
 * a run of long waits for one lock, each of which began before the earlier ones had all ended.
 */
#pragma once

#include "probes/drain/drain.h"

/* @limit_ns is the length from which a wait is long. */
void stalls_init(uint64_t limit_ns);

/* @image is the number of the image that waited, and is not 0. */
void stalls_note_wait(unsigned image, const struct long_wait *wait);

/* Returns whether a stall that is in no snapshot yet has begun or continued since the last call. */
bool stalls_want_snapshot(void);

/* Notes that a snapshot has just been taken, which covers all the stalls so far. */
void stalls_note_snapshot(void);
