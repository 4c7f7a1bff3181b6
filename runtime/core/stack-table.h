/*
 * Gives each distinct call stack a small number, so that a record carries four bytes and the frames
 * reach the trace only once in each epoch.
 *
 * The table grows, and a stack is never removed, so its id can be kept for as long as the arena.
 * If one library has replaced another, the same addresses count as a different stack.
 */
#pragma once

#include "runtime/core/extents.h"
#include "unwind/unwind.h"

void stack_table_begin_image(void);

/* Truncates to STACK_DEPTH_MAX. Returns STACK_ID_LOST if it cannot grow. Guard held. */
uint32_t stack_table_intern(const uintptr_t *frames, size_t depth);

/* Does the same, but also marks the stack as truncated if @is_truncated. */
uint32_t stack_table_intern_truncated(const uintptr_t *frames, size_t depth, bool is_truncated);

/* Does the same again, but returns 0 in place of STACK_ID_LOST. */
uint32_t stack_table_find_or_add(const uintptr_t *frames, size_t depth, bool is_truncated);

/* Unwinds from the frame that the return address @caller lies in, and returns the stack's id. */
static inline uint32_t stack_table_capture(struct arena_thread *slot, uintptr_t caller)
{
	return unwind_intern_stack(caller, slot->frames, CAA_ARRAY_SIZE(slot->frames),
				   stack_table_find_or_add, weft_process.image)
		       ?: STACK_ID_LOST;
}

/* Returns the stack id for a return address or a SITE_IS_STACK value, or STACK_ID_NONE for 0. */
uint32_t stack_table_site(uint64_t site);

/* Claims @count of the arena's words. Returns the index of the first, or 0 if there is no room. */
uint32_t stack_table_claim_words(size_t count);

/* Returns NULL unless all @count words exist. */
static inline uint64_t *stack_table_words(uint64_t first, size_t count)
{
	if (caa_likely(first + count <= ARENA_ALL_WORDS))
		return &weft_runtime.arena->words[first];
	return arena_words_are_adjacent(first, count)
		       ? extents_find(TABLE_WORDS, first - ARENA_ALL_WORDS, sizeof(uint64_t))
		       : NULL;
}

/* Returns NULL unless a stack of @depth frames could have this id. */
static inline struct arena_stack *stack_table_at(uint32_t id, size_t depth)
{
	uint64_t *words =
		stack_table_words((uint64_t)id * STACK_ID_WORDS, arena_stack_words(depth));

	return id > STACK_ID_LOST ? (struct arena_stack *)words : NULL;
}
