/*
 * What is recorded of the heap. It knows nothing of interposing, or of any one allocator.
 *
 * A free is recorded before the real call and an allocation after it, so that a thread which gets
 * the same address cannot overtake either. Each function takes the guard itself.
 */
#pragma once

#include "runtime/heap/heap-sampler.h"
#include "runtime/heap/heap-set.h"

/* In auto mode, a process records this many allocations before it starts to sample. */
#define HEAP_AUTO_EXACT 200000

struct heap_thread {
	struct heap_sampler sampler;
	/* The last allocation that was recorded, and the sampler's distance just after it. */
	const void *latest;
	uint64_t latest_distance;
	/* The outermost wrapper that is inside the allocator; see wrappers/heap/allocation.h. */
	uintptr_t outer_cfa;
	uintptr_t outer_return;
	const void *releasing;
	uint32_t entries;         /* That had to be timed in order. */
	uint32_t lock_generation; /* Of the lock that the thread's last HEAP_LOCK named. */
};

extern WEFT_SHARED __thread struct heap_thread weft_heap __attribute__((tls_model("initial-exec")));

enum heap_choice {
	HEAP_SKIPPED,
	HEAP_CHOSEN_EXACTLY,
	HEAP_CHOSEN_AS_SAMPLE
};

void heap_begin_image(void);

WEFT_SHARED enum heap_choice weft_heap_choose(enum heap_mode mode, size_t size);

/* Before the real call. */
static inline enum heap_choice heap_choose(enum heap_mode mode, size_t size)
{
	return mode == HEAP_EXACT ? HEAP_CHOSEN_EXACTLY : weft_heap_choose(mode, size);
}

WEFT_SHARED void weft_heap_allocated(enum heap_mode mode, enum heap_choice choice,
				     const void *block, size_t size, uintptr_t caller);

/* In exact mode for any block, and otherwise for one that heap_set_has(). */
WEFT_SHARED void weft_heap_freeing(enum heap_mode mode, const void *block);

/* The block that the thread last passed to that has not been freed after all. */
WEFT_SHARED void weft_heap_restore(enum heap_mode mode, const void *block);

/* Whether the frame in @outer_cfa has called this one, which is at @cfa. */
WEFT_SHARED bool weft_heap_is_nested(uintptr_t cfa);
