/*
 * A piece is a part of a longer run that weft recorded on purpose: a snapshot, a rotated chunk, or
 * the time for which it attached to a process.
 *
 * A hidden file in its folder marks a trace as a piece. The analysis then does not count it as a
 * loss that a process has no start or end in the trace, and counts each process from its first
 * epoch.
 */
#pragma once

#include <stdint.h>

#include "analysis/error.h"

#define PIECE_NAME ".weft-piece"
#define PIECE_SNAPSHOTS "snapshots"
#define PIECE_DRAFT ".draft" /* In PIECE_SNAPSHOTS: the snapshot that is being written. */
#define PIECE_CHUNKS "archives"
/* LTTng keeps a chunk here before it moves it to PIECE_CHUNKS. */
#define PIECE_CLOSING ".tmp_old_chunk"

/* weft can put no file on a relay. There it is the channel's name that marks a piece. */
#define PIECE_RING_CHANNEL "weft_ring"
#define PIECE_SNAPSHOT_CHANNEL "weft_snapshot"

typedef enum {
	RELAY_PIECE_NONE,
	RELAY_PIECE_RING, /* A stream whose oldest files are written over. */
	RELAY_PIECE_SNAPSHOT,
} RelayPiece;

/* Events with timestamps outside @since and @until are left out. */
typedef struct {
	uint64_t since;
	uint64_t until;
	/* When drop-in processes were last asked to begin an epoch before the piece ended, or 0. */
	uint64_t renewed;
} Piece;

#define PIECE_WHOLE ((Piece){ .until = UINT64_MAX })

bool piece_write(const char *folder, Piece piece);
bool piece_read(const char *folder, Piece *piece);

/* Writes @trouble to the piece's marker, for the report to show. Does nothing if it is NULL. */
bool piece_write_trouble(const char *folder, const char *trouble);

/* Returns the time from which the snapshot or the ring in @folder holds all events, or 0. */
uint64_t piece_complete_since(const char *folder);

/* @trace is the folder that has the metadata. */
RelayPiece piece_on_relay(const char *trace);

/* Returns whether @name has the form of a snapshot's or a chunk's. Other files are the user's. */
bool piece_has_name(const char *name);

/*
 * Returns the paths of a recording's finished pieces, the oldest first. @kind is PIECE_SNAPSHOTS or
 * PIECE_CHUNKS.
 */
GPtrArray *piece_list(const char *recording, const char *kind);

/* Returns the number of the newest piece of that kind, or 0. */
uint64_t piece_last_number(const char *recording, const char *kind);
