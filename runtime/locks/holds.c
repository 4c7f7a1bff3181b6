/* The rare operations on holds: searches of other threads' lists, and a thread's exit. */
#include "runtime/locks/holds.h"

#include <sys/mman.h>
#include <sys/param.h>

#include "runtime/core/guard.h"
#include "runtime/locks/lock-site.h"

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
		if (find_in(thread_slot_at(index), lock))
			return true;
	}
	return false;
}

/* This only marks the entry, because only the list's own thread may move or remove entries. */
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
		struct arena_thread *slot = thread_slot_at(index);

		if ((owner && CMM_LOAD_SHARED(slot->tid) != owner) ||
		    !find_in(slot, (uintptr_t)lock))
			continue;
		first = first ?: slot;
		/* If fewer are listed, the caller may have a hold that weft missed. */
		if (++listed == holders)
			return take_over(first, (uintptr_t)lock, found) ? first->tid : 0;
	}
	return 0;
}

void holds_map_overflow(void)
{
	void *memory = mmap(NULL, HOLD_OVERFLOW_BYTES, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	weft_thread.hold_overflow = memory == MAP_FAILED ? NULL : memory;
}

void holds_end_thread(void)
{
	struct guard guard;

	if (weft_thread.hold_overflow)
		munmap(weft_thread.hold_overflow, HOLD_OVERFLOW_BYTES);
	weft_thread.hold_overflow = NULL;
	if (!thread_has_slot())
		return;
	holds_trim(weft_thread.slot);
	if (!weft_thread.slot->hold_count)
		return;

	/* A deadlock on these locks will name the thread, which may have recorded nothing yet. */
	thread_read_name(weft_thread.slot);
	if (guard_enter_with_slot(&guard)) {
		lock_site_complete_holds(guard.slot);
		guard_leave(&guard);
	}
}
