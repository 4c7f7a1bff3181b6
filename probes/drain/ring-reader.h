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

	/* Pairs with the barriers in ring_commit() and pad_segment(). */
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

/*
 * Returns the published words from the next entry to the end of its segment, and sets *@count. NULL
 * at the end, and for a ring that turns out to be damaged.
 */
static inline const uint64_t *ring_reader_peek(struct ring_reader *reader, size_t *count)
{
	while (reader->tail != reader->head && !reader->damaged) {
		const uint64_t *words = ring_at(reader->arena, reader->ring, reader->tail);
		uint64_t in_segment = SEGMENT_SIZE - reader->tail % SEGMENT_SIZE;
		uint64_t published = reader->head - reader->tail;

		if ((uint8_t)CMM_LOAD_SHARED(*words) != RECORD_PADDING) {
			/* The last word can only be padding. */
			*count = (published < in_segment ? published : in_segment - 8) / 8;
			reader->damaged = *count == 0;
			return *count ? words : NULL;
		}
		if (published >= in_segment)
			ring_reader_leave_segment(reader);
		else
			reader->damaged = true;
	}
	return NULL;
}

/* Moves past @count of those words. None means that they made no sense. */
static inline void ring_reader_skip(struct ring_reader *reader, size_t count)
{
	reader->tail += count * 8;
	reader->damaged = count == 0;
}

/* Copies out the lock record that starts @words. Returns its words, or 0 if it is none. */
static inline size_t ring_reader_copy(const uint64_t *words, size_t count, struct record *record)
{
	if (count * 8 < sizeof *record)
		return 0;
	memcpy(record, words, sizeof *record);
	cmm_barrier(); /* Or the compiler might read the ring again, not the copy. */
	return record->type <= RECORD_STALL ? sizeof *record / 8 : 0;
}

/* For the ring of a thread that has exited, once it is empty. */
static inline void ring_reader_close(struct ring_reader *reader)
{
	if (reader->tail % SEGMENT_SIZE)
		ring_reader_leave_segment(reader);
}
