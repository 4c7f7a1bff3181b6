/*
 * The locks that were held when this process was forked. The child gets them locked, but of their
 * holders it gets only the thread that called fork.
 *
 * The parent lists its threads' holds just before the fork, without stopping them. So the list may
 * be slightly out of date, and it only supplies names. That a lock can never be released is for the
 * analysis to decide, from a wait that never ends and for which no thread of the child is to blame.
 */
#pragma once

#include "runtime/core/process.h"

/* Called once, early, so that the list is made after the program's own pthread_atfork handlers. */
bool lock_fork_init(void);

/*
 * For a wait whose holder is 0, or a thread with no slot. If the holder has gone, or may have, this
 * sets LOCK_INHERITED or LOCK_ABANDONED, and the holder and its site where they are known. Guard
 * held.
 */
void lock_fork_explain_wait(struct arena_thread *slot, struct record *wait);

/*
 * Takes an inherited hold of @lock off the list, because the lock is being released or made anew.
 * Returns its thread and sets *@site, or returns 0 if there is none. Needs no guard.
 */
WEFT_SHARED int32_t weft_lock_fork_remove(const void *lock, uint64_t *site);
