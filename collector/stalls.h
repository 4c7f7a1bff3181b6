/*
 * Groups long waits into stalls, so that a flight recorder writes one snapshot for each. A stall is
 * a run of long waits for one lock, each of which began before the earlier ones had all ended.
 */
#pragma once

#include "probes/drain/drain.h"

typedef struct Stalls Stalls;

/* @limit_ns is the length from which a wait is long. */
Stalls *stalls_new(uint64_t limit_ns);
void stalls_free(Stalls *stalls);

/* @image is the number of the image that waited, and is not 0. */
void stalls_note_wait(Stalls *stalls, unsigned image, const struct long_wait *wait);

/* Returns whether a stall that is in no snapshot yet has begun or continued since the last call. */
bool stalls_want_snapshot(Stalls *stalls);

/* Notes that a snapshot has just been taken, which covers all the stalls so far. */
void stalls_note_snapshot(Stalls *stalls);
