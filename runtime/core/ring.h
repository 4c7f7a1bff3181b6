/*
 * The writing end of a thread's ring. An entry is written first and published afterwards, so a
 * thread that dies at any point leaves only whole entries behind.
 */
#pragma once

#include <string.h>

#include "runtime/core/extents.h"

/*
 * Makes room at the head, waiting up to a second for the drain. Returns false, and counts the
 * loss, if there is none. Time spent waiting is recorded as a stall.
 */
WEFT_SHARED bool weft_ring_make_room(struct ring *ring);

/* Returns the address of the next byte to be written. */
static inline void *ring_head(const struct ring *ring)
{
	uint64_t head = ring->head;
	size_t index = ring_segment(ring, head);
	char *segment = caa_unlikely(index >= FIRST_SEGMENTS)
				? extents_find(TABLE_SEGMENTS, index - FIRST_SEGMENTS, SEGMENT_SIZE)
				: NULL;

	return (segment ?: weft_runtime.arena->segments[index % FIRST_SEGMENTS]) +
	       head % SEGMENT_SIZE;
}

/*
 * There is no room at the very start of a segment, because that segment is not claimed yet. An
 * entry also never reaches the very end, because every segment ends with padding.
 */
static inline bool ring_has_room(const struct ring *ring, size_t size)
{
	return (ring->head - 1) % SEGMENT_SIZE + 1 + size < SEGMENT_SIZE;
}

/* The drain read a ring's cache lines last, so they are asked for this far ahead of the head. */
#define RING_PREFETCH_SIZE 512

/*
 * Returns where to write an entry of @size bytes (at most half a segment), or NULL if the entry is
 * lost. The guard must be held until ring_commit().
 */
static inline void *ring_reserve(struct ring *ring, size_t size)
{
	if (caa_unlikely(!ring_has_room(ring, size)) && !weft_ring_make_room(ring))
		return NULL;

	char *entry = ring_head(ring);

	prefetch_for_writing(entry + RING_PREFETCH_SIZE);
	return entry;
}

static inline void ring_commit(struct ring *ring, size_t size)
{
	/* Pairs with the barrier in ring_reader_begin(). */
	cmm_smp_wmb();
	CMM_STORE_SHARED(ring->head, ring->head + size);
}

static inline void ring_write(struct ring *ring, const struct record *record)
{
	void *entry = ring_reserve(ring, sizeof *record);

	if (caa_likely(entry)) {
		memcpy(entry, record, sizeof *record);
		ring_commit(ring, sizeof *record);
	}
}
