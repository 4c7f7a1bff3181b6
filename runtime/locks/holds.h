/*
 * The locks that a thread holds, and where it took each. This is all that an uncontended lock
 * costs, so it runs without the guard: a signal handler that locks and unlocks in the middle of
 * any function here leaves the list as it found it.
 *
 * The slot has the newest ARENA_HOLDS. Older ones are forgotten, unless the thread has a cellar.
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

static inline struct arena_hold *holds_latest(struct arena_thread *slot)
{
	return &slot->holds[(slot->hold_count - 1) % ARENA_HOLDS];
}

/* The hold that is @age places from the newest, which is 1; NULL if that is not known. */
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

	cmm_barrier(); /* The entry is ours before it is filled. */
	/* By words: the compiler would copy it with wide loads, which stall on narrow stores. */
	CMM_STORE_SHARED(entry->site, hold.site);
	CMM_STORE_SHARED(entry->outer, hold.outer);
	CMM_STORE_SHARED(entry->since, hold.since);
	CMM_STORE_SHARED(entry->details, hold.details);
	entry->lock = hold.lock;
}

/* Before a push: saves the hold that it will overwrite. */
static inline void holds_make_room(struct arena_thread *slot)
{
	uint32_t oldest = slot->hold_count - ARENA_HOLDS;

	if (weft_thread.hold_overflow && oldest < HOLD_OVERFLOW_CAPACITY)
		weft_thread.hold_overflow[oldest] = slot->holds[oldest % ARENA_HOLDS];
}

static inline void holds_pop(struct arena_thread *slot, struct arena_hold *latest)
{
	latest->lock = 0;
	cmm_barrier(); /* The entry is emptied while it is still ours. */
	slot->hold_count--;
}

/* Moves the newest entry for @lock to @found. Returns false if it was taken unseen. */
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
	/* Unwinds the count past entries that newer ones overwrote. */
	if (slot->hold_count && !holds_latest(slot)->lock)
		slot->hold_count--;
	return false;
}

/* Removes the newest entries, for as long as they are ones that other threads have released. */
static inline void holds_trim(struct arena_thread *slot)
{
	struct arena_hold released;

	while (caa_unlikely(holds_latest(slot)->lock == HOLD_RELEASED) &&
	       holds_remove(slot, (const void *)HOLD_RELEASED, &released))
		;
}

/*
 * For the unlock of a lock that another thread took: moves that thread's entry to @found, and
 * returns its id, or 0 if there is none. @owner is the thread that the lock names, or 0. @holders
 * is how many holds the lock has, which is 1 unless it has readers.
 */
WEFT_SHARED int32_t weft_holds_take_over(const void *lock, int32_t owner, unsigned holders,
					 struct arena_hold *found);

/* Gives the calling thread its overflow array, if memory allows. Guard held. */
void holds_map_overflow(void);

/* Frees the overflow array of an exiting thread, and completes the holds that it abandons. */
void holds_end_thread(void);

/* Whether any thread lists a hold of @lock. This looks at them all. */
bool holds_are_listed(uintptr_t lock);

/* Where another thread took @lock, or 0. Its list may be changing. */
static inline uint64_t holds_find_site(const struct arena_thread *slot, uintptr_t lock)
{
	uint32_t count = CMM_LOAD_SHARED(slot->hold_count);
	uint64_t site = 0;

	/* The oldest entry is the one that counts for a recursive mutex. */
	for (uint32_t age = 1; age <= count && age <= ARENA_HOLDS; age++) {
		const struct arena_hold *hold = &slot->holds[(count - age) % ARENA_HOLDS];

		if (CMM_LOAD_SHARED(hold->lock) == lock)
			site = CMM_LOAD_SHARED(hold->site);
	}
	return site;
}
