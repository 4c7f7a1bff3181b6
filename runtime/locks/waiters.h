/*
 * Tells a thread that unlocks whether anybody waits, at the price of one load. It goes by the
 * lock's address alone, because a lock may be freed the moment that it is unlocked.
 *
 * A bucket holds a count of waiters, a tag for their lock, and a count of arrivals. A waiter
 * arrives and then tries the lock again; a holder looks, unlocks and looks again. So if that try
 * failed, the holder sees a waiter at its first look, or a new arrival at its second: even one
 * who has already got the lock and left.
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
	/* Neighbours, such as the locks in an array, get different buckets. */
	uint32_t hash = (uint32_t)(uintptr_t)lock * 0x3c6ef373U;
	uint64_t *buckets = weft_process.waiters;

	/* Or gcc would add the array's offset within the structure at every use. */
	__asm__("" : "+r"(buckets));
	return &buckets[hash / (UINT32_MAX / WAITER_BUCKETS + 1)];
}

static inline uint64_t waiters_read(const void *lock)
{
	return CMM_LOAD_SHARED(*waiters_bucket(lock));
}

/*
 * The holder's second look. An unlock may be no more than a release, which a plain load could
 * overtake. Pairs with the barrier in waiters_arrive().
 */
static inline uint64_t waiters_read_after_unlock(const void *lock)
{
	return __atomic_load_n(waiters_bucket(lock), __ATOMIC_SEQ_CST);
}

/* False means that nobody waits for any lock of the bucket. */
static inline bool waiters_possible(uint64_t state)
{
	return state & WAITERS_COUNT_MASK;
}

static inline uint64_t waiters_tag(const void *lock)
{
	return (uintptr_t)lock * HASH_MULTIPLIER >> 48 << WAITERS_TAG_SHIFT;
}

/* Spares a busy lock the hand-offs of another that merely shares its bucket. */
static inline bool waiters_present(uint64_t state, const void *lock)
{
	uint64_t tag = state & WAITERS_TAG_MASK;

	return waiters_possible(state) && (tag == waiters_tag(lock) || tag == WAITERS_TAG_MIXED);
}

static inline bool waiters_arrived(uint64_t before, uint64_t after)
{
	return (before ^ after) >> WAITERS_ARRIVAL_SHIFT;
}

/* A full barrier. Pairs with the holder's unlock and waiters_read_after_unlock(). */
static inline void waiters_arrive(const void *lock)
{
	uint64_t *bucket = waiters_bucket(lock);
	uint64_t found = CMM_LOAD_SHARED(*bucket);
	uint64_t seen;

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
	/* Nobody is counted in a child that was forked during the wait. */
	if (waiters_possible(waiters_read(lock)))
		uatomic_dec(waiters_bucket(lock));
}
