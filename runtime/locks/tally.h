/*
 * Counts what is too frequent to record one by one: failed try-locks and, with --locks=all, every
 * acquisition and hold. The drain collects the counts a few times a second, so the trace does not
 * grow with them. The first two functions must be called with the guard held.
 */
#pragma once

#include "runtime/core/extents.h"

/* This is for code that runs on every counted acquisition, where calls are most of the cost. */
#define INLINE_CALLS __attribute__((flatten))

WEFT_SHARED void weft_tally_failed_try(struct arena_thread *slot, struct lock_identity lock,
				       uint64_t site);

/* Counts an acquisition. It sets the hold's tally and generation, and records the lock order. */
WEFT_SHARED void weft_tally_acquisition(struct arena_thread *slot, struct arena_hold *hold,
					uintptr_t caller);

/* @number counts from 1. One that does not exist, as after a detach, gives the first tally. */
static inline struct arena_tally *tally_at(uint32_t number)
{
	struct arena_tally *first = weft_runtime.arena->tallies;

	if (caa_likely(number - 1 < FIRST_TALLIES))
		return &first[number - 1];
	return extents_find(TABLE_TALLIES, number - 1 - FIRST_TALLIES, sizeof *first) ?: first;
}

/* Holding the lock makes a plain addition safe, except for readers or a tally of many locks. */
static inline void tally_add(const struct arena_tally *tally, const struct arena_hold *hold,
			     struct tally_sum *sum, uint64_t amount)
{
	if (caa_likely(tally->lock.address && !(hold->flags & LOCK_READER)))
		CMM_STORE_SHARED(sum->total, sum->total + amount);
	else
		uatomic_add(&sum->total, amount);
}

/* Counts the time of a hold. Call it before the unlock. It needs no guard. */
static inline void tally_release(const struct arena_hold *hold, uint64_t now)
{
	struct arena_tally *tally = tally_at(hold->tally);
	uint64_t ticks = now > hold->since ? now - hold->since : 0;

	tally_add(tally, hold, &tally->held_ticks, ticks);
	uatomic_inc(&tally->holds[tally_bucket(ticks)]);
	for (uint64_t seen; (seen = uatomic_read(&tally->longest_ticks)) < ticks;)
		uatomic_cmpxchg(&tally->longest_ticks, seen, ticks);
}

/* In lock-order.c. The thread has taken @lock, but has not added it to its holds yet. Guard held.
 */
void lock_order_note(struct arena_thread *slot, const struct lock_identity *lock, uintptr_t caller);
