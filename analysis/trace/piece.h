/*
 * A piece is a trace that weft cut out of a longer life on purpose: a snapshot, a rotated chunk, or
 * the time for which it attached to a process. A hidden file in its folder says so. That its
 * processes have no start or end there is then no loss, and each counts from its first epoch.
 */
#pragma once

#include <stdint.h>

#include "analysis/error.h"

#define PIECE_NAME ".weft-piece"
#define PIECE_SNAPSHOTS "snapshots"
#define PIECE_DRAFT ".draft" /* Among those: the one being written. */
#define PIECE_CHUNKS "archives"
#define PIECE_CLOSING ".tmp_old_chunk" /* Where LTTng keeps a chunk before it moves it there. */

/* Events with timestamps outside these are left out. */
typedef struct {
	uint64_t since;
	uint64_t until;
	/* When drop-in processes were last asked for an epoch before its end, or 0. */
	uint64_t renewed;
} Piece;

#define PIECE_WHOLE ((Piece){ .until = UINT64_MAX })

bool piece_write(const char *folder, Piece piece);
bool piece_read(const char *folder, Piece *piece);

/* Leaves word for the report of what the piece lacks, unless @trouble is NULL. */
bool piece_write_trouble(const char *folder, const char *trouble);

/* The snapshot in @folder holds all events from the time that this returns. */
uint64_t piece_complete_since(const char *folder);

/* Whether weft or LTTng gave a snapshot or a chunk this name. Anything else there is the user's. */
bool piece_has_name(const char *name);

/* The paths of a recording's finished snapshots or chunks, the oldest first. */
GPtrArray *piece_list(const char *recording, const char *kind);

/* The number of the newest of those, or 0. */
uint64_t piece_last_number(const char *recording, const char *kind);
