/*
 * Gives each distinct call stack a small number, so that a record carries four bytes and the
 * frames reach the trace once in each epoch.
 *
 * Slots are filled and never emptied, so nobody takes a lock. Equal addresses in a library that
 * has replaced another make a different stack.
 */
#pragma once

#include "runtime/core/process.h"

void stack_table_begin_image(void);

/*
 * Returns STACK_ID_LOST once the table is full. A depth over STACK_DEPTH_MAX marks the stack as
 * truncated. Guard held; never blocks.
 */
uint32_t stack_table_intern(const uintptr_t *frames, size_t depth);

/* The same, but a shallower stack is marked as truncated too if @is_truncated. */
uint32_t stack_table_intern_truncated(const uintptr_t *frames, size_t depth, bool is_truncated);

/* The current stack, from the frame that @caller returns to. */
uint32_t stack_table_capture(struct arena_thread *slot, uintptr_t caller);

/* For a return address, the stack of that one frame. STACK_ID_NONE for 0. */
uint32_t stack_table_site(uint64_t site);

/* Returns the index of the first of @count unused words in the arena, or 0. */
uint32_t stack_table_claim_words(size_t count);
