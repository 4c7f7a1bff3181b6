/*
 * Records allocations and frees, for any allocator.
 *
 * A free is recorded before the real call, and an allocation after it. So when another thread gets
 * the same address, the two threads' entries are in the right order. Each function takes the guard
 * itself.
 */
#pragma once

#include "runtime/heap/heap-sampler.h"
#include "runtime/heap/heap-set.h"

/* In auto mode, a process records this many allocations before it starts to sample. */
#define HEAP_AUTO_EXACT 200000

struct heap_thread {
	struct heap_sampler sampler;
	uint32_t attachments; /* The sampler is valid while this equals weft_runtime.attachments. */
	/* The last allocation that was recorded, the sampler's distance after it, and its size. */
	const void *latest;
	uint64_t latest_distance;
	size_t latest_size;
	/* The outermost wrapper that is inside the allocator; see wrappers/heap/allocation.h. */
	uintptr_t outer_cfa;
	uintptr_t outer_return;
	/* The block being freed, so that a nested free is not recorded again. */
	const void *releasing;
	uint32_t entries;         /* Counts the entries whose time was read with a fence. */
	uint32_t lock_generation; /* For the lock that the thread's last HEAP_LOCK named. */
};

extern WEFT_SHARED __thread struct heap_thread weft_heap __attribute__((tls_model("initial-exec")));

enum heap_choice {
	HEAP_SKIPPED,
	HEAP_CHOSEN_EXACTLY,
	HEAP_CHOSEN_AS_SAMPLE
};

void heap_begin_image(void);

/* Call this after a detach, because the recorded blocks may be freed unseen from then on. */
void heap_forget(void);

/* Returns whether an allocation can go unrecorded, and counts its bytes. */
static inline bool heap_skips(size_t size)
{
	return caa_likely(weft_heap.attachments == weft_runtime.attachments) &&
	       heap_sampler_skips(&weft_heap.sampler, size);
}

WEFT_SHARED enum heap_choice weft_heap_choose(enum heap_mode mode, size_t size);

/* Decides whether an allocation will be recorded. Call it before the real allocator. */
static inline enum heap_choice heap_choose(enum heap_mode mode, size_t size)
{
	return mode == HEAP_EXACT ? HEAP_CHOSEN_EXACTLY : weft_heap_choose(mode, size);
}

WEFT_SHARED void weft_heap_allocated(enum heap_mode mode, enum heap_choice choice,
				     const void *block, size_t size, uintptr_t caller);

/* Call this for every block in exact mode, and otherwise only if heap_set_has() it. */
WEFT_SHARED void weft_heap_freeing(enum heap_mode mode, const void *block);

/* Cancels the thread's last weft_heap_freeing(), because the block was not freed after all. */
WEFT_SHARED void weft_heap_restore(enum heap_mode mode, const void *block);

/* Returns whether the frame at @cfa was called from the one in weft_heap.outer_cfa. */
WEFT_SHARED bool weft_heap_is_nested(uintptr_t cfa);
