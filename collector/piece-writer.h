/*
 * Cuts a recording into pieces: a flight recorder's snapshots, or rotated chunks. It keeps them
 * within --max-size by removing the oldest.
 *
 * Before each cut, every image begins an epoch. It thereby emits its counts, and a checkpoint of
 * who holds and who waits.
 */
#pragma once

#include "session/plan.h"

void piece_writer_init(const Plan *plan);

/*
 * This may be called on another thread. @name is the snapshot's folder within the recording's, and
 * @problem says what the snapshot lacks, or is NULL. If @name is NULL, @problem says why there is
 * no snapshot.
 */
typedef void SnapshotWritten(const char *name, const char *problem, void *data);

/* Returns before the snapshot is written, so that draining goes on. @reason is one word. */
void piece_writer_snapshot(const char *reason, SnapshotWritten *written, void *data);

/* Returns true, for a limited time, while a pass might overwrite a pending snapshot's events. */
bool piece_writer_delays_drain(void);

/* Call this after each pass. It rotates the trace when that is due. */
void piece_writer_update(void);

/*
 * Waits for the pending snapshots, and makes drop-in processes emit their counts. Fails if a
 * drop-in's session is not running.
 */
bool piece_writer_stop(void);

/* Call this after the session has ended. It finishes the last chunk, and awaits --on-snapshot. */
void piece_writer_finish(void);
