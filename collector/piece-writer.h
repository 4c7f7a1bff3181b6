/*
 * Cuts a recording into pieces: a flight recorder's snapshots, or rotated chunks. It keeps them
 * within the disk's allowance, by removing the oldest.
 *
 * Before a cut, every image passes on its counts and lists who holds and who waits.
 */
#pragma once

#include "collector/disk-monitor.h"
#include "collector/process-table.h"

typedef struct PieceWriter PieceWriter;

/* @disk is NULL if the recording has no folder. */
PieceWriter *piece_writer_new(const Plan *plan, ProcessTable *roster, const DiskMonitor *disk);

/*
 * May be called on another thread. @name is the snapshot's folder within the recording's, and
 * @trouble is NULL or what it lacks. Without a name, @trouble says why there is no snapshot.
 */
typedef void SnapshotWritten(const char *name, const char *trouble, void *data);

/* Returns before it is written, so that draining goes on. @reason is one word. */
void piece_writer_snapshot(PieceWriter *keeper, const char *reason, SnapshotWritten *written,
			   void *data);

/* True, for a moment, if another pass might overwrite what a snapshot is about to copy. */
bool piece_writer_delays_drain(PieceWriter *keeper);

/* To be called after each pass. Rotates when that is due. */
void piece_writer_update(PieceWriter *keeper);

/*
 * Waits for the snapshots, and has drop-in processes pass on their counts. The roster may be gone
 * already. Fails if a drop-in's session no longer runs.
 */
bool piece_writer_stop(PieceWriter *keeper);

/* Once the session has ended. */
void piece_writer_free(PieceWriter *keeper);
