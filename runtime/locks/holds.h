/*
 * Each thread lists the locks that it holds, and where it took each one. Keeping this list is all
 * that an uncontended lock costs, so it is done without the guard. That is safe because a signal
 * handler that locks and unlocks in the middle of any function here leaves the list as it found it.
 *
 * The thread's slot has the newest ARENA_HOLDS entries. With --locks=all, older holds move to the
 * thread's overflow array. Otherwise they are dropped.
 */
#pragma once

#include "runtime/core/thread.h"

#define HOLD_OVERFLOW_CAPACITY (1 << 16)
#define HOLD_OVERFLOW_BYTES (HOLD_OVERFLOW_CAPACITY * sizeof(struct arena_hold))

static inline struct lock_identity hold_identity(const struct arena_hold *hold)
{
	return (struct lock_identity){ hold->lock, .generation = hold->generation,
				       .kind = hold->kind,
				       .flags = hold->flags & ~HOLD_OUTER_IS_STACK };
}

#define HOLD_DETAIL_SHIFT(member) \
	(8 * (offsetof(struct arena_hold, member) - offsetof(struct arena_hold, details)))

/* holds_push() loads the details as one word, which would stall after a store to each. */
static inline uint64_t hold_details(uint32_t generation, uint8_t kind, uint8_t flags)
{
	return (uint64_t)generation << HOLD_DETAIL_SHIFT(generation) |
	       (uint64_t)kind << HOLD_DETAIL_SHIFT(kind) |
	       (uint64_t)flags << HOLD_DETAIL_SHIFT(flags);
}

static inline struct arena_hold *holds_latest(struct arena_thread *slot)
{
	return &slot->holds[(slot->hold_count - 1) % ARENA_HOLDS];
}

/* Returns a hold by its age, which is 1 for the newest. Returns NULL if there is no such entry. */
static inline struct arena_hold *holds_at(struct arena_thread *slot, uint32_t age)
{
	uint32_t index = slot->hold_count - age;

	if (age > slot->hold_count)
		return NULL;
	if (age <= ARENA_HOLDS)
		return &slot->holds[index % ARENA_HOLDS];
	return weft_thread.hold_overflow && index < HOLD_OVERFLOW_CAPACITY
		       ? &weft_thread.hold_overflow[index]
		       : NULL;
}

static inline void holds_push(struct arena_thread *slot, struct arena_hold hold)
{
	struct arena_hold *entry = &slot->holds[slot->hold_count++ % ARENA_HOLDS];

	cmm_barrier(); /* Claim the entry before filling it, in case a signal handler pushes too. */
	/* Copy word by word. The compiler would use wide loads, which stall after narrow stores. */
	CMM_STORE_SHARED(entry->site, hold.site);
	CMM_STORE_SHARED(entry->outer, hold.outer);
	CMM_STORE_SHARED(entry->since, hold.since);
	CMM_STORE_SHARED(entry->details, hold.details);
	entry->lock = hold.lock;
}

/* Call this before a push. It saves the hold that the push will overwrite to the overflow array. */
static inline void holds_make_room(struct arena_thread *slot)
{
	uint32_t oldest = slot->hold_count - ARENA_HOLDS;

	if (weft_thread.hold_overflow && oldest < HOLD_OVERFLOW_CAPACITY)
		weft_thread.hold_overflow[oldest] = slot->holds[oldest % ARENA_HOLDS];
}

static inline void holds_pop(struct arena_thread *slot, struct arena_hold *latest)
{
	latest->lock = 0;
	cmm_barrier(); /* Clear the entry before a signal handler can reuse it. */
	slot->hold_count--;
}

/* Moves the newest entry for @lock to @found. Returns false if the lock is not in the list. */
static inline bool holds_remove(struct arena_thread *slot, const void *lock,
				struct arena_hold *found)
{
	struct arena_hold *entry;

	for (uint32_t age = 1; (entry = holds_at(slot, age)); age++) {
		if (entry->lock != (uintptr_t)lock)
			continue;
		/* If a signal handler forks from here on, the child finds the list wiped. */
		*found = *entry;
		cmm_barrier();
		found->lock = (uintptr_t)lock;
		for (struct arena_hold *newer; --age && (newer = holds_at(slot, age));
		     entry = newer)
			*entry = *newer;

		const struct arena_hold *returning = holds_at(slot, ARENA_HOLDS + 1);

		entry = holds_latest(slot);
		holds_pop(slot, entry);
		if (returning)
			*entry = *returning;
		return true;
	}
	/* The lock's entry may have been overwritten by a newer one, but it was still counted. */
	if (slot->hold_count && !holds_latest(slot)->lock)
		slot->hold_count--;
	return false;
}

/* Removes entries from the newest end for as long as other threads have released their locks. */
static inline void holds_trim(struct arena_thread *slot)
{
	struct arena_hold released;

	while (caa_unlikely(holds_latest(slot)->lock == HOLD_RELEASED) &&
	       holds_remove(slot, (const void *)HOLD_RELEASED, &released))
		;
}

/*
 * Call this to unlock a lock that another thread took. It moves that thread's entry to @found and
 * returns the thread's id, or 0 if there is no entry. @owner is the thread that the lock itself
 * names, or 0. @holders is the number of holds on the lock, which is 1 unless it has readers.
 */
WEFT_SHARED int32_t weft_holds_take_over(const void *lock, int32_t owner, unsigned holders,
					 struct arena_hold *found);

/* Gives the calling thread its overflow array, if memory allows. Guard held. */
void holds_map_overflow(void);

/* Frees the overflow array of an exiting thread, and completes the holds that it abandons. */
void holds_end_thread(void);

/* Returns whether any thread lists a hold of @lock. This searches every thread. */
bool holds_are_listed(uintptr_t lock);

static inline unsigned holds_count_live(struct arena_thread *slot)
{
	unsigned count = 0;

	for (uint32_t age = 1; age <= slot->hold_count && age <= ARENA_HOLDS; age++)
		count += hold_is_live(holds_at(slot, age));
	return count;
}

/* Returns where the slot's thread took @lock, or 0. Its list may be changing meanwhile. */
static inline uint64_t holds_find_site(const struct arena_thread *slot, uintptr_t lock)
{
	uint32_t count = CMM_LOAD_SHARED(slot->hold_count);
	uint64_t site = 0;

	/* For a recursive mutex, the oldest entry is the one that counts. */
	for (uint32_t age = 1; age <= count && age <= ARENA_HOLDS; age++) {
		const struct arena_hold *hold = &slot->holds[(count - age) % ARENA_HOLDS];

		if (CMM_LOAD_SHARED(hold->lock) == lock)
			site = CMM_LOAD_SHARED(hold->site);
	}
	return site;
}
