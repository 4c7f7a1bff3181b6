/*
 * The set of recorded blocks that are still live. It lets free() find out whether a block's
 * allocation was sampled. In most cases, reading one byte shows that it was not.
 *
 * The hash is one-to-one on addresses. Part of it selects a bucket and the rest is stored as the
 * entry, so an address takes four bytes and is never mistaken for another. No lock is needed,
 * because only the thread that owns a block adds or removes it.
 */
#pragma once

#include "runtime/core/process.h"

/* The number of entries in each bucket. In the arena, it would cost one more load. */
extern WEFT_SHARED uint8_t weft_heap_set_counts[HEAP_SET_BUCKETS];

#define HEAP_SET_UNUSED_BITS 17 /* So many of an address's top bits are always 0. */

static inline uint64_t heap_set_hash(const void *block)
{
	/* With only the multiplication, blocks of some sizes would pile up in a few buckets. */
	uintptr_t mixed = (uintptr_t)block ^ (uintptr_t)block >> 15;

	return mixed * ((HASH_MULTIPLIER >> HEAP_SET_UNUSED_BITS | 1) << HEAP_SET_UNUSED_BITS);
}

static inline size_t heap_set_bucket(const void *block)
{
	return heap_set_hash(block) >> (64 - HEAP_SET_BUCKET_BITS);
}

/* The result is never 0, which marks an empty entry. */
static inline uint32_t heap_set_entry(const void *block)
{
	return (uint32_t)(heap_set_hash(block) >> HEAP_SET_UNUSED_BITS) | 1U << 31;
}

static inline bool heap_set_may_have(const void *block)
{
	return CMM_LOAD_SHARED(weft_heap_set_counts[heap_set_bucket(block)]);
}

static inline bool heap_set_has(const void *block)
{
	size_t bucket = heap_set_bucket(block);
	uint32_t entry = heap_set_entry(block);
	uint32_t found = 0;

	if (caa_likely(!heap_set_may_have(block)))
		return false;
	/* Without an early exit, the loop compiles to a few vector comparisons. */
	for (size_t way = 0; way < HEAP_SET_WAYS; way++)
		found |= weft_runtime.arena->heap.set[bucket][way] == entry;
	return found;
}

/* Changes one entry of the block's bucket from @from to @to. Returns false if there is none. */
static inline bool heap_set_replace(const void *block, uint32_t from, uint32_t to)
{
	size_t bucket = heap_set_bucket(block);
	uint32_t *entries = weft_runtime.arena->heap.set[bucket];

	for (size_t way = 0; way < HEAP_SET_WAYS; way++) {
		if (uatomic_read(&entries[way]) == from &&
		    uatomic_cmpxchg(&entries[way], from, to) == from) {
			uatomic_add(&weft_heap_set_counts[bucket], to ? 1 : -1);
			return true;
		}
	}
	return false;
}

/* Both need the guard. Adding fails if the bucket is full. */
#define heap_set_add(block) heap_set_replace(block, 0, heap_set_entry(block))
#define heap_set_remove(block) heap_set_replace(block, heap_set_entry(block), 0)
