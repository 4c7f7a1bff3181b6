/*
 * The chunks of a rotated recording on the disk. LTTng moves each of its own chunks to the folder
 * "archives" some time after the rotation. If weft has made more cuts than LTTng accepted as
 * rotations, that chunk is then divided at the other cuts.
 *
 * To stay within --max-size, the oldest events are always removed first. A finished chunk is
 * removed whole if the newer data fills half of the limit. Otherwise it is trimmed, which means
 * that only its oldest files are removed. The chunk that is being written can be trimmed too.
 */
#pragma once

#include "analysis/trace/piece.h"
#include "session/plan.h"

void chunks_init(const Plan *plan);

/*
 * Notes a cut at @time, which no packet spans. @rotated tells whether LTTng has rotated there. The
 * chunk that ends at the cut gets @renewed for its Piece, and @problem, which may be NULL.
 */
void chunks_note_cut(uint64_t time, bool rotated, uint64_t renewed, const char *problem);

/* Estimates the size of the chunk since the last cut, given the bytes @emitted since then. */
uint64_t chunks_open_size(uint64_t emitted);

/* Finishes the chunks that LTTng has moved, and enforces --max-size. Call it often. */
void chunks_update(void);

/* Does the same for the last time, after the session has ended. */
void chunks_finish(uint64_t renewed);
