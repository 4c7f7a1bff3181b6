/*
 * The locks that a thread holds, and where it took each. This is all that an uncontended lock
 * costs, so it runs without the guard: a signal handler that locks and unlocks in the middle of
 * any function here leaves the list as it found it.
 */
#pragma once

#include "runtime/process.h"

static inline struct arena_hold *holds_latest(struct arena_thread *slot)
{
	return &slot->holds[(slot->hold_count - 1) % ARENA_HOLDS];
}

static inline void holds_push(struct arena_thread *slot, const void *lock, uintptr_t caller,
			      uint64_t since)
{
	struct arena_hold *hold = &slot->holds[slot->hold_count++ % ARENA_HOLDS];

	cmm_barrier(); /* The entry is ours before it is filled. */
	hold->caller = caller;
	hold->since = since;
	hold->lock = (uintptr_t)lock;
}

static inline void holds_pop(struct arena_thread *slot, struct arena_hold *latest)
{
	latest->lock = 0;
	cmm_barrier(); /* The entry is emptied while it is still ours. */
	slot->hold_count--;
}

/* Returns the newest entry for @lock, which is all zeroes if it was taken unseen. */
static inline struct arena_hold holds_remove(struct arena_thread *slot, const void *lock)
{
	uint32_t count = slot->hold_count;

	for (uint32_t age = 1; age <= count && age <= ARENA_HOLDS; age++) {
		struct arena_hold found = slot->holds[(count - age) % ARENA_HOLDS];

		if (found.lock != (uintptr_t)lock)
			continue;
		for (uint32_t i = count - age; i != count - 1; i++)
			slot->holds[i % ARENA_HOLDS] = slot->holds[(i + 1) % ARENA_HOLDS];
		holds_pop(slot, holds_latest(slot));
		return found;
	}
	/* Unwinds the count past entries that newer ones overwrote. */
	if (count && !holds_latest(slot)->lock)
		slot->hold_count--;
	return (struct arena_hold){ 0 };
}

/* Where another thread took @lock, or 0. Its list may be changing. */
static inline uintptr_t holds_find_caller(const struct arena_thread *slot, uintptr_t lock)
{
	uint32_t count = CMM_LOAD_SHARED(slot->hold_count);
	uintptr_t caller = 0;

	/* The oldest entry is the one that counts for a recursive mutex. */
	for (uint32_t age = 1; age <= count && age <= ARENA_HOLDS; age++) {
		const struct arena_hold *hold = &slot->holds[(count - age) % ARENA_HOLDS];

		if (CMM_LOAD_SHARED(hold->lock) == lock)
			caller = CMM_LOAD_SHARED(hold->caller);
	}
	return caller;
}
