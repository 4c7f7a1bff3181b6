/*
 * Finds out where a lock was taken when the program has its own lock wrapper, such as Mutex::Lock.
 * An address in that wrapper tells the user nothing, but unwinding at every lock would cost too
 * much. There are two cheaper ways to learn who called the wrapper:
 *
 * - Every hold saves one word from the stack (the outer word), which is where a small function has
 *   its return address. The word is checked against the unwind data only if the hold turns out to
 *   matter.
 * - With --locks=all, the first hold from each site shows whether its function returns with the
 *   lock held. Only those sites are unwound afterwards, and only for a few frames.
 */
#pragma once

#include "runtime/core/process.h"

#define LOCK_SITE_FRAMES 8

/*
 * Reads the outer word. Use it in the function that the program has called. That function's caller
 * always has a frame large enough to contain the word.
 *
 * Unwind data does not give the size of a frame that has a frame pointer. So the word is shifted
 * left, and its lowest bit says whether the caller's frame pointer equals its stack pointer.
 */
#define LOCK_SITE_OUTER_WORD()                              \
	(((const uint64_t *)__builtin_dwarf_cfa())[1] * 2 + \
	 (*(void *const *)__builtin_frame_address(0) == __builtin_dwarf_cfa()))

/* Returns whether the function at @site has a frame pointer, as all unoptimized code does. */
bool lock_site_has_frame_pointer(uintptr_t site);

/* Fills @frames with as much as is known of where the hold began, and returns the depth. */
size_t lock_site_frames(const struct arena_hold *hold, uintptr_t frames[LOCK_SITE_FRAMES]);

/* Replaces each hold's outer word by a stack id. Call it before the thread waits or exits. */
void lock_site_complete_holds(struct arena_thread *slot);

/* Returns the stack id for the hold's site and as many of its callers as are known. Guard held. */
uint32_t lock_site_stack(const struct arena_hold *hold);

/* Returns @site, or a site with its callers if @site may be in a lock wrapper. Guard held. */
uint64_t lock_site_for_counting(uint64_t site);

/*
 * Learns whether a counted hold's site is in a lock wrapper. Call it before the unlock, with the
 * unlock's return address as @caller. It needs no guard.
 */
WEFT_SHARED void weft_lock_site_learn(const struct arena_hold *hold, uintptr_t caller);
