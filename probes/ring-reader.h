/*
 * The reading end of a thread's ring. It believes nothing that it reads there: its own position
 * is kept outside the arena, and each record is copied out before it is looked at.
 */
#pragma once

#include <stdbool.h>
#include <string.h>

#include "weft/arena.h"

struct ring_reader {
	struct arena *arena;
	struct ring *ring;
	uint64_t tail;
	uint64_t head;
	bool damaged;
};

/* Will read from @tail up to what has been published by now. */
static inline struct ring_reader ring_reader_begin(struct arena *arena, struct ring *ring,
						   uint64_t tail)
{
	uint64_t head = CMM_LOAD_SHARED(ring->head);
	bool damaged = head - tail > (uint64_t)RING_SEGMENTS * SEGMENT_SIZE;

	/* Pairs with the barriers in ring_put() and pad_segment(). */
	cmm_smp_rmb();
	return (struct ring_reader){ arena, ring, tail, damaged ? tail : head, damaged };
}

/* Gives back the segment that the tail is in. */
static inline void ring_reader_leave_segment(struct ring_reader *reader)
{
	uint64_t number = reader->tail / SEGMENT_SIZE;
	size_t segment =
		CMM_LOAD_SHARED(reader->ring->segments[number % RING_SEGMENTS]) % ARENA_SEGMENTS;

	/* One that nobody claimed could be read over and over, without end. */
	if (bitmap_next(reader->arena->segments_used, segment + 1, segment) != (int)segment)
		reader->damaged = true;
	bitmap_release(reader->arena->segments_used, segment);
	reader->tail = (number + 1) * SEGMENT_SIZE;
	CMM_STORE_SHARED(reader->ring->tail, reader->tail);
}

/* Returns false at the end, and for a ring that turns out to be damaged. */
static inline bool ring_reader_next(struct ring_reader *reader, struct record *record)
{
	_Static_assert(SEGMENT_SIZE % sizeof *record != 0, "every segment must end in padding");

	while (reader->tail != reader->head && !reader->damaged) {
		const uint8_t *bytes = ring_at(reader->arena, reader->ring, reader->tail);
		uint64_t in_segment = SEGMENT_SIZE - reader->tail % SEGMENT_SIZE;
		uint64_t published = reader->head - reader->tail;

		if (in_segment >= sizeof *record && published >= sizeof *record) {
			memcpy(record, bytes, sizeof *record);
			cmm_barrier(); /* Or the compiler might read the ring again, not the copy.
					*/
			reader->tail += sizeof *record;
			reader->damaged = record->type > RECORD_STALL;
			return !reader->damaged;
		}
		if (CMM_LOAD_SHARED(*bytes) == RECORD_PADDING && published >= in_segment)
			ring_reader_leave_segment(reader);
		else
			reader->damaged = true;
	}
	return false;
}

/* For the ring of a thread that has exited, once it is empty. */
static inline void ring_reader_close(struct ring_reader *reader)
{
	if (reader->tail % SEGMENT_SIZE)
		ring_reader_leave_segment(reader);
}
