/*
 * Recognizes a stack that was walked before, and gives back the name that it got then.
 *
 * A walk is slow because each load needs the result of the one before. But its outcome depends only
 * on where it starts and on the stack words that it reads. A recording lists those words, with
 * their places; if all are still there, the stack is the same, and these loads can overlap.
 *
 * The words are checked in the order of the walk, so a replay reads nothing that a walk would not.
 * Only stacks that consist of plain frames are recorded.
 *
 * @record is the frame record of the function that starts the walk; the other parameters are as for
 * unwind_intern_stack.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "unwind/cursor.h"

/* Returns 0 if no recording matches. */
uint32_t stack_cache_find(uintptr_t record, uintptr_t return_address, uint32_t cache_key);

/* To be called after the walk that found @depth frames instead. Now and then it records them. */
void stack_cache_note_miss(struct origin origin, uintptr_t return_address, uint32_t cache_key,
			   size_t depth, uint32_t id);
