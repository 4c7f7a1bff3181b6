/* The rare cases in which a thread searches the lists of all the others. */
#include "runtime/locks/holds.h"

#include <sys/param.h>

static struct arena_hold *find_in(struct arena_thread *slot, uintptr_t lock)
{
	uint32_t count = CMM_LOAD_SHARED(slot->hold_count);

	for (uint32_t age = 1; age <= MIN(count, ARENA_HOLDS); age++) {
		struct arena_hold *hold = &slot->holds[(count - age) % ARENA_HOLDS];

		if (CMM_LOAD_SHARED(hold->lock) == lock)
			return hold;
	}
	return NULL;
}

bool holds_are_listed(uintptr_t lock)
{
	bitmap_for_each(index, weft_runtime.arena->threads_used, ARENA_THREADS) {
		if (find_in(&weft_runtime.arena->threads[index], lock))
			return true;
	}
	return false;
}

/* The entry is only marked. Its own thread removes it, as nobody else may move the others. */
static bool take_over(struct arena_thread *slot, uintptr_t lock, struct arena_hold *found)
{
	struct arena_hold *entry = slot ? find_in(slot, lock) : NULL;

	if (!entry)
		return false;

	struct arena_hold copy = *entry;

	if (uatomic_cmpxchg(&entry->lock, lock, HOLD_RELEASED) != lock)
		return false;
	*found = copy;
	found->lock = lock;
	return true;
}

int32_t weft_holds_take_over(const void *lock, int32_t owner, unsigned holders,
			     struct arena_hold *found)
{
	struct arena *arena = weft_runtime.arena;
	struct arena_thread *first = NULL;
	unsigned listed = 0;

	if (take_over((struct arena_thread *)thread_find_slot(owner), (uintptr_t)lock, found))
		return owner;
	bitmap_for_each(index, arena->threads_used, ARENA_THREADS) {
		struct arena_thread *slot = &arena->threads[index];

		if ((owner && CMM_LOAD_SHARED(slot->tid) != owner) ||
		    !find_in(slot, (uintptr_t)lock))
			continue;
		first = first ?: slot;
		/* With fewer than that, this may be a hold of our own that began unseen. */
		if (++listed == holders)
			return take_over(first, (uintptr_t)lock, found) ? first->tid : 0;
	}
	return 0;
}
