/*
 * Recognizes a stack that has been walked before, and returns the id that it got then.
 *
 * A walk is slow because each load depends on the one before. But its result depends only on where
 * it starts and on the stack words that it reads. A cache entry lists those words and their
 * addresses. If they are all unchanged, the stack is the same, and the loads that check this can
 * overlap.
 *
 * The words are checked in the order of the walk, so a look-up reads nothing that a walk would not.
 * Only stacks that consist of plain frames are cached.
 *
 * @origin is that of the function that starts the walk. The other parameters are those
 * of unwind_intern_stack().
 */
#pragma once

#include "unwind/cursor.h"

/* Returns 0 if no entry matches. */
uint32_t stack_cache_find(struct origin origin, uintptr_t return_address, uint32_t cache_key);

/* Call this after a miss, once a walk has found @depth frames. It caches a small share of them. */
void stack_cache_note_miss(struct origin origin, uintptr_t return_address, uint32_t cache_key,
			   size_t depth, uint32_t id);
