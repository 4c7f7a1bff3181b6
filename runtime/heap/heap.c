#include "runtime/heap/heap.h"

#include <sys/mman.h>

#include "runtime/core/guard.h"
#include "runtime/core/ring.h"
#include "runtime/core/stack-table.h"
#include "runtime/locks/holds.h"
#include "runtime/locks/lock-table.h"
#include "runtime/memory/own-pages.h"
#include "unwind/unwind.h"

__thread struct heap_thread weft_heap;
alignas(PAGE_SIZE_MAX) uint8_t weft_heap_set_counts[HEAP_SET_BUCKETS];

/* A thread claims to be the sole writer each time that it has written this many entries. */
#define ENTRIES_PER_CLAIM 1024

#define UNTIMED_SIZE_MAX 1024

/* The thread that made the last claim, or NULL once another thread has written an entry. */
static struct {
	alignas(CACHE_LINE) const struct heap_thread *thread;
} sole_writer;

/* Every sanitizer that has an allocator defines this function. */
__attribute__((weak, visibility("default"))) size_t
__sanitizer_get_allocated_size(const volatile void *block);

void heap_begin_image(void)
{
	/* A sanitizer looks at who calls its allocator, and would see only weft's wrapper. */
	if (__sanitizer_get_allocated_size)
		weft_runtime.settings.heap = HEAP_OFF;
	weft_runtime.arena->heap.mode = weft_runtime.settings.heap;
	weft_runtime.arena->heap.interval = weft_runtime.settings.heap_interval;
	weft_heap.sampler = (struct heap_sampler){ 0 };
	/* A forked child has a new arena and so an empty set. Its counts have to match. */
	if (!weft_runtime.images)
		madvise(weft_heap_set_counts, sizeof weft_heap_set_counts, MADV_WIPEONFORK);
}

void heap_forget(void)
{
	process_clear(weft_heap_set_counts, sizeof weft_heap_set_counts);
}

/*
 * Returns whether auto mode still records every allocation, and counts this one. A child that has
 * not noticed its fork yet must not touch its parent's arena.
 */
static bool is_in_exact_phase(void)
{
	if (!CMM_LOAD_SHARED(weft_process.image))
		return CMM_LOAD_SHARED(weft_process.state) == PROCESS_NEW;

	struct arena_heap *heap = &weft_runtime.arena->heap;

	return !CMM_LOAD_SHARED(heap->sampling) &&
	       (guard_is_muted() ||
		uatomic_add_return(&heap->recorded_exactly, 1) <= HEAP_AUTO_EXACT);
}

enum heap_choice weft_heap_choose(enum heap_mode mode, size_t size)
{
	struct heap_sampler *sampler = &weft_heap.sampler;
	uint64_t mean = weft_runtime.settings.heap_interval;
	uint32_t attachments = CMM_LOAD_SHARED(weft_runtime.attachments);

	if (weft_heap.attachments != attachments) {
		*sampler = (struct heap_sampler){ 0 };
		weft_heap.attachments = attachments;
	}
	/* While the program is still starting, even reading the clock may allocate. */
	if (CMM_LOAD_SHARED(weft_process.state) == PROCESS_UNTRACED && !weft_runtime.images)
		return HEAP_SKIPPED;
	if (mode == HEAP_OFF) {
		/* The sampler is left unseeded, so that a later session draws a new distance. */
		*sampler = (struct heap_sampler){ .distance = weft_runtime.settings.heap
								      ? 0
								      : UINT64_MAX };
		return HEAP_SKIPPED;
	}
	if (!sampler->random) {
		if (mode == HEAP_AUTO && is_in_exact_phase())
			return HEAP_CHOSEN_EXACTLY;
		/* Once a thread has started to sample, it also samples in any later session. */
		if (CMM_LOAD_SHARED(weft_process.image))
			CMM_STORE_SHARED(weft_runtime.arena->heap.sampling, true);
		sampler->random = (process_now() << 20 ^ (uintptr_t)sampler) | 1;
		heap_sampler_draw(sampler, mean);
	}
	if (heap_sampler_skips(sampler, size))
		return HEAP_SKIPPED;
	heap_sampler_draw(sampler, mean);
	return HEAP_CHOSEN_AS_SAMPLE;
}

/*
 * If the CPU read the clock early, a free could appear to come before another thread's allocation
 * of the same block. A fence prevents that but is slow, so it is left out while only one thread
 * writes entries.
 */
static inline uint64_t entry_time(void)
{
	uint64_t now;

	if (CMM_LOAD_SHARED(sole_writer.thread) == &weft_heap) {
		now = process_now();
		cmm_barrier();
		if (caa_likely(CMM_LOAD_SHARED(sole_writer.thread) == &weft_heap))
			return now;
	}
	now = clock_ticks_in_order(weft_runtime.clock);
	if (++weft_heap.entries % ENTRIES_PER_CLAIM == 0) {
		(void)uatomic_xchg(&sole_writer.thread, &weft_heap);
		/* The next reading must wait until other threads can see the claim. */
		clock_fence(weft_runtime.clock);
	} else if (CMM_LOAD_SHARED(sole_writer.thread)) {
		CMM_STORE_SHARED(sole_writer.thread, NULL);
	}
	return now;
}

static inline bool write_entry(struct arena_thread *slot, struct heap_entry entry)
{
	uint64_t *words = ring_reserve(&slot->ring, sizeof entry);

	if (!words)
		return false;
	/* Writing word by word keeps the compiler from building the entry on the stack. */
	words[0] = (SUBJECT_FIRST_TYPE(SUBJECT_HEAP) + entry.type) | entry.flags << 8 |
		   (uint64_t)entry.stack << 32;
	words[1] = entry.time;
	words[2] = entry.address;
	words[3] = entry.size;
	ring_commit(&slot->ring, sizeof entry);
	return true;
}

static __attribute__((noinline)) bool write_lock_entry(struct arena_thread *slot,
						       const struct arena_hold *hold)
{
	struct heap_entry entry = {
		.type = HEAP_LOCK,
		.stack = stack_table_site(hold->site),
		.lock = lock_table_describe_hold(slot, hold),
	};

	if (!write_entry(slot, entry))
		return false;
	slot->heap = (struct arena_thread_heap){ hold->lock, hold->site };
	weft_heap.lock_generation = hold->generation;
	return true;
}

/* Returns whether the thread holds a lock. If so, a HEAP_LOCK entry has named the innermost one. */
static inline bool is_under_lock(struct arena_thread *slot)
{
	if (!slot->hold_count)
		return false;
	holds_trim(slot);

	struct arena_hold *hold = holds_at(slot, 1);

	/* The heap's events name only the kinds of lock that the weft:lock_* events have. */
	for (uint32_t age = 2; hold && lock_kind_is_sync(hold->kind); age++)
		hold = holds_at(slot, age);
	if (!hold || !hold_is_live(hold))
		return false;
	if (!hold->generation)
		lock_table_find_hold_generation(slot, hold);
	return (hold->lock == slot->heap.lock && hold->site == slot->heap.site &&
		hold->generation == weft_heap.lock_generation) ||
	       write_lock_entry(slot, hold);
}

/* Makes sure that the block's free will be recorded. Except in exact mode, that needs the set. */
static inline bool track_block(enum heap_mode mode, const void *block)
{
	if (mode == HEAP_EXACT || heap_set_add(block))
		return true;
	process_count_loss(LOSS_SAMPLE_TABLE);
	return false;
}

void weft_heap_allocated(enum heap_mode mode, enum heap_choice choice, const void *block,
			 size_t size, uintptr_t caller)
{
	struct guard guard;

	if (!guard_enter_with_slot(&guard))
		return;
	if (track_block(mode, block)) {
		uint32_t stack = stack_table_capture(guard.slot, caller);
		uint8_t flags = (choice == HEAP_CHOSEN_AS_SAMPLE ? HEAP_SAMPLED : 0) |
				(is_under_lock(guard.slot) ? HEAP_UNDER_LOCK : 0);

		thread_refresh_name(guard.slot);
		write_entry(guard.slot, (struct heap_entry){
						HEAP_ALLOCATION, flags, stack, .time = entry_time(),
						.address = (uintptr_t)block, .size = size });
		own_pages_note_block(block, size);
		weft_heap.latest = block;
		weft_heap.latest_size = size;
		weft_heap.latest_distance = weft_heap.sampler.distance;
	}
	guard_leave(&guard);
}

/*
 * Reading the clock is a third of the cost of a free. It can be left out for a small block that the
 * sole writer has just allocated: no other thread's entry can belong between the two, and a few
 * milliseconds more or less of such a block show in no figure.
 */
static inline uint64_t free_time(enum heap_mode mode, bool temporary)
{
	if (mode == HEAP_EXACT && temporary && weft_heap.latest_size <= UNTIMED_SIZE_MAX &&
	    CMM_LOAD_SHARED(sole_writer.thread) == &weft_heap)
		return HEAP_UNTIMED;
	return entry_time();
}

void weft_heap_freeing(enum heap_mode mode, const void *block)
{
	bool temporary = block == weft_heap.latest &&
			 weft_heap.sampler.distance == weft_heap.latest_distance;
	struct guard guard;

	own_pages_before_free(block);
	if (!guard_enter_with_slot(&guard))
		return;
	if (mode != HEAP_EXACT)
		heap_set_remove(block);
	if (temporary)
		weft_heap.latest = NULL;
	if (mode == HEAP_OFF)
		uatomic_inc(&weft_runtime.arena->heap.missed_frees);
	else
		write_entry(guard.slot,
			    (struct heap_entry){ HEAP_FREE, temporary ? HEAP_TEMPORARY : 0,
						 .time = free_time(mode, temporary),
						 .address = (uintptr_t)block });
	guard_leave(&guard);
}

void weft_heap_restore(enum heap_mode mode, const void *block)
{
	struct guard guard;

	if (mode == HEAP_OFF || !guard_enter_with_slot(&guard))
		return;
	if (track_block(mode, block))
		write_entry(guard.slot, (struct heap_entry){ HEAP_RESTORE, .time = entry_time(),
							     .address = (uintptr_t)block });
	guard_leave(&guard);
}

/* An exception or a jump can leave outer_cfa set, and a signal handler's calls are not nested. */
bool weft_heap_is_nested(uintptr_t cfa)
{
	return cfa != weft_heap.outer_cfa &&
	       unwind_find_frame(weft_heap.outer_cfa, weft_heap.outer_return) == UNWIND_CALLED;
}
