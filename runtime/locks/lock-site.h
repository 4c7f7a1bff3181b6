/*
 * Where a lock was taken, when the call was made by a wrapper such as Mutex::Lock. The wrapper's
 * own address says nothing, and unwinding at every lock would cost too much. There are two cheaper
 * ways to learn who called it.
 *
 * Every hold keeps one word from the stack, in which a small function has its return address. That
 * word is checked against the unwind data only when the hold turns out to matter.
 *
 * When all locks are counted, the first hold from each site shows whether its function returns with
 * the lock held. Only such sites are unwound afterwards, and only for a few frames.
 */
#pragma once

#include "runtime/core/process.h"

#define LOCK_SITE_FRAMES 8

/*
 * The word, for the function that the program has called. Its caller's frame is never smaller.
 *
 * Unwind data does not give the size of a frame that has a frame pointer. So the word is shifted
 * left, and the lowest bit says whether the caller's frame pointer equals its stack pointer.
 */
#define LOCK_SITE_OUTER_WORD()                              \
	(((const uint64_t *)__builtin_dwarf_cfa())[1] * 2 + \
	 (*(void *const *)__builtin_frame_address(0) == __builtin_dwarf_cfa()))

/* Whether the function that @site returns to has a frame pointer, as all unoptimized code does. */
bool lock_site_has_frame_pointer(uintptr_t site);

/* Fills @frames with as much as is known of where the hold began, and returns the depth. */
size_t lock_site_frames(const struct arena_hold *hold, uintptr_t frames[LOCK_SITE_FRAMES]);

/* For a thread that is about to wait or exit: puts a stack's id in place of each word. */
void lock_site_complete_holds(struct arena_thread *slot);

/* The stack that stands for a site with its callers, as far as those are known. Guard held. */
uint32_t lock_site_stack(const struct arena_hold *hold);

/* Returns @site, or a stack with its callers if it may be in a wrapper. Guard held. */
uint64_t lock_site_for_counting(uint64_t site);

/* Before the unlock of a counted hold, which is called from @caller. Needs no guard. */
WEFT_SHARED void weft_lock_site_learn(const struct arena_hold *hold, uintptr_t caller);
