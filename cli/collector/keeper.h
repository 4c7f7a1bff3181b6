/*
 * Cuts a recording into pieces: a flight recorder's snapshots, or rotated chunks. It keeps them
 * within the disk's allowance, by removing the oldest.
 *
 * Before a cut, every image passes on its counts and lists who holds and who waits.
 */
#pragma once

#include "cli/collector/roster.h"
#include "cli/record/plan.h"

typedef struct Keeper Keeper;

Keeper *keeper_new(const Plan *plan, Roster *roster);

/* Called on another thread. @name is the snapshot's folder within the recording's, or NULL. */
typedef void SnapshotWritten(const char *name, const GError *error, void *data);

/* Returns before it is written, so that draining goes on. @reason is one word. */
void keeper_snapshot(Keeper *keeper, const char *reason, SnapshotWritten *written, void *data);

/* To be called often. Rotates when that is due. */
void keeper_tend(Keeper *keeper);

/* Waits for the snapshots. The roster may be gone afterwards. */
void keeper_stop(Keeper *keeper);

/* Once the session has ended. */
void keeper_free(Keeper *keeper);
