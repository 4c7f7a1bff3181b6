/*
 * Stores each distinct stack that has initialized a lock, so that a lock needs only four bytes for
 * its init site. These are not stack ids, which would mean nothing in a forked child's arena.
 * Neither function needs the guard.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Unwinds from the frame that @caller lies in. Returns the stack's number, or 0 if none is left. */
uint32_t init_sites_capture(uintptr_t caller);

/* Returns the frames of a stack, and sets *@depth. */
const uintptr_t *init_sites_frames(uint32_t number, size_t *depth);
