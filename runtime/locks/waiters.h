/*
 * Lets a thread that unlocks find out, with a single load, whether anybody is waiting. The table is
 * indexed by the lock's address alone, because a lock may be freed as soon as it is unlocked.
 *
 * A bucket has a count of waiters, a tag that identifies their lock, and a count of arrivals. A
 * waiter adds itself to the bucket and then tries the lock again. A holder reads the bucket,
 * unlocks, and reads it again. So if the waiter's try failed, the holder sees either a waiter in
 * its first reading or a new arrival in its second, even if that waiter has already taken the lock
 * and left.
 */
#pragma once

#include "runtime/core/process.h"

#define WAITERS_COUNT_MASK 0xffffffULL
#define WAITERS_TAG_SHIFT 24
#define WAITERS_TAG_MASK (0xffffULL << WAITERS_TAG_SHIFT)
#define WAITERS_TAG_MIXED WAITERS_TAG_MASK /* Several locks' waiters share the bucket. */
#define WAITERS_ARRIVAL_SHIFT 40

static inline uint64_t *waiters_bucket(const void *lock)
{
	/* Neighbouring locks, such as those in an array, get different buckets. */
	uint32_t hash = (uint32_t)(uintptr_t)lock * 0x3c6ef373U;
	uint64_t *buckets = weft_process.waiters;

	/* This keeps gcc from adding the array's offset within the structure at every use. */
	__asm__("" : "+r"(buckets));
	return &buckets[hash / (UINT32_MAX / WAITER_BUCKETS + 1)];
}

static inline uint64_t waiters_read(const void *lock)
{
	return CMM_LOAD_SHARED(*waiters_bucket(lock));
}

/*
 * The holder's second reading. An unlock may be only a release barrier, which a plain load could
 * overtake. Pairs with the barrier in waiters_arrive().
 */
static inline uint64_t waiters_read_after_unlock(const void *lock)
{
	return __atomic_load_n(waiters_bucket(lock), __ATOMIC_SEQ_CST);
}

/* Returns false if nobody waits for any of the bucket's locks. */
static inline bool waiters_possible(uint64_t state)
{
	return state & WAITERS_COUNT_MASK;
}

static inline uint64_t waiters_tag(const void *lock)
{
	return (uintptr_t)lock * HASH_MULTIPLIER >> 48 << WAITERS_TAG_SHIFT;
}

/* Checks the tag too, so that a lock records no hand-offs for another one in its bucket. */
static inline bool waiters_present(uint64_t state, const void *lock)
{
	uint64_t tag = state & WAITERS_TAG_MASK;

	return waiters_possible(state) && (tag == waiters_tag(lock) || tag == WAITERS_TAG_MIXED);
}

static inline bool waiters_arrived(uint64_t before, uint64_t after)
{
	return (before ^ after) >> WAITERS_ARRIVAL_SHIFT;
}

/* This is a full barrier. It pairs with the holder's unlock and waiters_read_after_unlock(). */
static inline void waiters_arrive(const void *lock)
{
	uint64_t *bucket = waiters_bucket(lock);
	uint64_t seen;

	prefetch_for_writing(bucket);

	uint64_t found = CMM_LOAD_SHARED(*bucket);

	do {
		seen = found;

		uint64_t tag = waiters_tag(lock);
		uint64_t counts = (seen & ~WAITERS_TAG_MASK) + 1 + (1ULL << WAITERS_ARRIVAL_SHIFT);

		if (waiters_possible(seen) && (seen & WAITERS_TAG_MASK) != tag)
			tag = WAITERS_TAG_MIXED;
		found = uatomic_cmpxchg(bucket, seen, counts | tag);
	} while (found != seen);
}

static inline void waiters_leave(const void *lock)
{
	/* The count is 0 in a child that was forked during the wait. */
	if (waiters_possible(waiters_read(lock)))
		uatomic_dec(waiters_bucket(lock));
}
