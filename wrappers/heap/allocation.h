/*
 * Brackets a call to the allocator that may have to be recorded.
 *
 * An allocator may build one of its functions on another, and then the inner call reaches a wrapper
 * too. That nested call must not be recorded. So the outer wrapper notes its own frame, and the
 * block that it is freeing, in thread-local state.
 */
#pragma once

#include "runtime/heap/heap.h"
#include "wrappers/backend.h"
#include "wrappers/glibc/real.h"
#include "wrappers/start.h"

struct allocation {
	enum heap_mode mode;
	enum heap_choice choice;
	size_t size;
	bool nested;
};

static inline struct allocation allocation_begin_at(size_t size, uintptr_t cfa, uintptr_t caller)
{
	enum heap_mode mode = backend_heap_mode();
	bool nested = caa_unlikely(weft_heap.outer_cfa) && weft_heap_is_nested(cfa);

	if (!nested) {
		weft_heap.outer_return = caller;
		weft_heap.outer_cfa = cfa;
	} else if (weft_heap.sampler.random) {
		/* Draw a new distance if this one has run out, or the next sample is biased. */
		weft_heap_choose(mode, size);
	}
	cmm_barrier();
	return (struct allocation){ mode, nested ? HEAP_SKIPPED : heap_choose(mode, size), size,
				    nested };
}

/* The function that calls this must also call allocation_end(). */
#define allocation_begin(size) allocation_begin_at(size, (uintptr_t)__builtin_dwarf_cfa(), CALLER())

/* @block is NULL if the call failed. Returns false if the call was a nested one. */
static inline bool allocation_end(const struct allocation *allocation, const void *block,
				  uintptr_t caller)
{
	if (allocation->nested)
		return false;
	cmm_barrier();
	weft_heap.outer_cfa = 0;
	if (block && allocation->choice != HEAP_SKIPPED && !backend_ignores_caller(caller))
		weft_heap_allocated(allocation->mode, allocation->choice, block, allocation->size,
				    caller);
	return true;
}

static inline bool deallocation_is_wanted(const void *block)
{
	return backend_heap_mode() == HEAP_EXACT || heap_set_has(block);
}

/* Returns whether the block is recorded as freed. Call deallocation_end() after the real call. */
static inline bool deallocation_begin(const void *block, uintptr_t caller)
{
	bool recorded = block && block != weft_heap.releasing && deallocation_is_wanted(block) &&
			!backend_ignores_caller(caller);

	if (recorded)
		weft_heap_freeing(backend_heap_mode(), block);
	weft_heap.releasing = block;
	return recorded;
}

static inline void deallocation_end(void)
{
	weft_heap.releasing = NULL;
}
