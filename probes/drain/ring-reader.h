/*
 * The reading end of a thread's ring. It trusts nothing that it reads there: it keeps its own
 * position outside the arena, and copies each record out before looking at it.
 */
#pragma once

#include <stdbool.h>
#include <string.h>

#include "probes/drain/arena-reader.h"

struct ring_reader {
	struct arena_reader *tables;
	struct ring *ring;
	uint64_t tail;
	uint64_t head;
	bool damaged;
};

/* Returns a reader for what the thread has published so far, starting at @tail. */
static inline struct ring_reader ring_reader_begin(struct arena_reader *tables, struct ring *ring,
						   uint64_t tail)
{
	uint64_t head = CMM_LOAD_SHARED(ring->head);
	bool damaged = head - tail > (uint64_t)RING_SEGMENTS * SEGMENT_SIZE;

	/* Pairs with the barriers in ring_commit() and pad_segment(). */
	cmm_smp_rmb();
	return (struct ring_reader){ tables, ring, tail, damaged ? tail : head, damaged };
}

/* Releases the segment that the tail is in, and moves the tail to the next one. */
static inline void ring_reader_leave_segment(struct ring_reader *reader)
{
	uint64_t number = reader->tail / SEGMENT_SIZE;
	size_t segment = ring_segment(reader->ring, reader->tail) % ARENA_SEGMENTS;
	uint64_t *used = reader->tables->arena->segments_used;

	/* A segment that nobody has claimed could be read over and over, without end. */
	if (bitmap_next(used, segment + 1, segment) != (int)segment)
		reader->damaged = true;
	bitmap_release(used, segment);
	reader->tail = (number + 1) * SEGMENT_SIZE;
	CMM_STORE_SHARED(reader->ring->tail, reader->tail);
}

/*
 * Returns the published words from the next entry to the end of its segment, and sets *@count.
 * Returns NULL when all have been read, or if the ring turns out to be damaged.
 */
static inline const uint64_t *ring_reader_peek(struct ring_reader *reader, size_t *count)
{
	while (reader->tail != reader->head && !reader->damaged) {
		size_t index = ring_segment(reader->ring, reader->tail);
		const uint64_t *segment = (const void *)arena_reader_entry(
			reader->tables, TABLE_SEGMENTS, segments, index);

		if (!segment) {
			reader->damaged = true;
			break;
		}

		const uint64_t *words = &segment[reader->tail % SEGMENT_SIZE / 8];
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

/* Moves past @count of those words. A count of 0 marks the ring as damaged. */
static inline void ring_reader_skip(struct ring_reader *reader, size_t count)
{
	reader->tail += count * 8;
	reader->damaged = count == 0;
}

/* Copies the lock record at @words. Returns its size in words, or 0 if it is not a lock record. */
static inline size_t ring_reader_copy(const uint64_t *words, size_t count, struct record *record)
{
	if (count * 8 < sizeof *record)
		return 0;
	memcpy(record, words, sizeof *record);
	cmm_barrier(); /* Otherwise the compiler might read the ring again, not the copy. */
	return record->type <= RECORD_STALL ? sizeof *record / 8 : 0;
}

/* Releases the last segment of an exited thread's ring, once all of it has been read. */
static inline void ring_reader_close(struct ring_reader *reader)
{
	if (reader->tail % SEGMENT_SIZE)
		ring_reader_leave_segment(reader);
}
