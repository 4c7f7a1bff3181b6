/*
 * A rotated recording's chunks on the disk. LTTng moves each of its own to the folder "archives"
 * some time after the rotation. If the keeper has made more cuts than LTTng would rotate at, the
 * chunk is then divided at those.
 *
 * Within --max-size, the oldest events always go first: finished chunks, and then the first files
 * of the one that is being written.
 */
#pragma once

#include "analysis/trace/piece.h"
#include "session/plan.h"

typedef struct Chunks Chunks;

Chunks *chunks_new(const Plan *plan);

/*
 * No packet spans @time, and LTTng has @rotated there or not. The chunk that ends there gets
 * @renewed for its Piece, and @trouble, which may be NULL.
 */
void chunks_note_cut(Chunks *chunks, uint64_t time, bool rotated, uint64_t renewed,
		     const char *trouble);

/* About how large the chunk since the last cut is, given the bytes @emitted since then. */
uint64_t chunks_open_size(const Chunks *chunks, uint64_t emitted);

/* To be called often. */
void chunks_update(Chunks *chunks);

/* Once the session has ended. Frees @chunks. */
void chunks_finish(Chunks *chunks, uint64_t renewed);
