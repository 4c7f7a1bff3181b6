/*
 * The writing end of a thread's ring. A record is written first and published afterwards, so a
 * thread that dies at any point leaves only whole records behind.
 */
#pragma once

#include <string.h>

#include "runtime/process.h"

/*
 * Makes room at the head, waiting up to a second for the drain. Returns false, and counts the
 * loss, if there is none. Time spent waiting is recorded as a stall.
 */
bool ring_make_room(struct ring *ring);

/* At a segment's start there is no segment yet. */
static inline bool ring_has_room(const struct ring *ring)
{
	return (ring->head - 1) % SEGMENT_SIZE + 1 + sizeof(struct record) <= SEGMENT_SIZE;
}

static inline void ring_put(struct ring *ring, const struct record *record)
{
	uint64_t head = ring->head;

	memcpy(ring_at(weft_runtime.arena, ring, head), record, sizeof *record);
	/* Pairs with the barrier in ring_reader_begin(). */
	cmm_smp_wmb();
	CMM_STORE_SHARED(ring->head, head + sizeof *record);
}

/* Guard held. */
static inline void ring_write(struct ring *ring, const struct record *record)
{
	if (caa_likely(ring_has_room(ring)) || ring_make_room(ring))
		ring_put(ring, record);
}
