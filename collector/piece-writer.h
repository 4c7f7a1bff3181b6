/*
 * Cuts a recording into pieces: a flight recorder's snapshots, or rotated chunks. It keeps them
 * within --max-size by removing the oldest.
 *
 * Before each cut, every image begins an epoch. It thereby emits its counts, and a checkpoint of
 * who holds and who waits.
 */
#pragma once

#include "collector/disk-monitor.h"
#include "collector/process-table.h"

typedef struct PieceWriter PieceWriter;

/* @disk is NULL if the recording has no folder. */
PieceWriter *piece_writer_new(const Plan *plan, ProcessTable *processes, const DiskMonitor *disk);

/*
 * This may be called on another thread. @name is the snapshot's folder within the recording's, and
 * @problem says what the snapshot lacks, or is NULL. If @name is NULL, @problem says why there is
 * no snapshot.
 */
typedef void SnapshotWritten(const char *name, const char *problem, void *data);

/* Returns before the snapshot is written, so that draining goes on. @reason is one word. */
void piece_writer_snapshot(PieceWriter *writer, const char *reason, SnapshotWritten *written,
			   void *data);

/*
 * Returns true, for a limited time, while another pass might overwrite a pending snapshot's events.
 */
bool piece_writer_delays_drain(PieceWriter *writer);

/* Call this after each pass. It rotates the trace when that is due. */
void piece_writer_update(PieceWriter *writer);

/*
 * Waits for the pending snapshots, and makes drop-in processes emit their counts. The process table
 * may have been freed already. Fails if a drop-in's session is not running.
 */
bool piece_writer_stop(PieceWriter *writer);

/* Call this after the session has ended. It also finishes the last chunk. */
void piece_writer_free(PieceWriter *writer);
