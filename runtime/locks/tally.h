/*
 * Counts what is too frequent to record one by one: failed try-locks and, when all locks are
 * recorded, every acquisition and hold. The drain takes the counts a few times a second, so the
 * trace does not grow with them. Guard held.
 */
#pragma once

#include "runtime/core/process.h"

/* For the path of every counted acquisition, which is otherwise mostly calls. */
#define INLINE_CALLS __attribute__((flatten))

WEFT_SHARED void weft_tally_failed_try(struct arena_thread *slot, struct lock_identity lock,
				       uint64_t site);

/* Fills in the hold's tally and life, and notes its order among the thread's other holds. */
WEFT_SHARED void weft_tally_acquisition(struct arena_thread *slot, struct arena_hold *hold,
					uintptr_t caller);

/* With the lock held. Readers share it, and some tallies stand for many locks. */
static inline void tally_add(const struct arena_tally *tally, const struct arena_hold *hold,
			     struct tally_sum *sum, uint64_t amount)
{
	if (caa_likely(tally->lock.address && !(hold->flags & LOCK_READER)))
		CMM_STORE_SHARED(sum->total, sum->total + amount);
	else
		uatomic_add(&sum->total, amount);
}

/* Before the unlock. Needs no guard. */
static inline void tally_release(const struct arena_hold *hold, uint64_t now)
{
	struct arena_tally *tally =
		&weft_runtime.arena->tallies[(hold->tally - 1U) % ARENA_TALLIES];
	uint64_t ticks = now > hold->since ? now - hold->since : 0;

	tally_add(tally, hold, &tally->held_ticks, ticks);
	uatomic_inc(&tally->holds[tally_bucket(ticks)]);
	for (uint64_t seen; (seen = uatomic_read(&tally->longest_ticks)) < ticks;)
		uatomic_cmpxchg(&tally->longest_ticks, seen, ticks);
}
