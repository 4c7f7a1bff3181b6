/*
 * Gives each distinct call stack a small number, so that a record carries four bytes and the frames
 * reach the trace only once in each epoch.
 *
 * Slots are filled and never emptied, so no lock is needed. If one library has replaced another,
 * the same addresses count as a different stack.
 */
#pragma once

#include "runtime/core/process.h"

void stack_table_begin_image(void);

/* Truncates to STACK_DEPTH_MAX. Returns STACK_ID_LOST once full. Guard held; never blocks. */
uint32_t stack_table_intern(const uintptr_t *frames, size_t depth);

/* Does the same, but also marks the stack as truncated if @is_truncated. */
uint32_t stack_table_intern_truncated(const uintptr_t *frames, size_t depth, bool is_truncated);

/* Unwinds from the frame that the return address @caller lies in, and returns the stack's id. */
uint32_t stack_table_capture(struct arena_thread *slot, uintptr_t caller);

/* Returns the stack id for a return address or a SITE_IS_STACK value, or STACK_ID_NONE for 0. */
uint32_t stack_table_site(uint64_t site);

/* Claims @count of the arena's words. Returns the index of the first, or 0 if there is no room. */
uint32_t stack_table_claim_words(size_t count);
