/*
 * Tracks the locks that were held when this process was forked. The child inherits them in the
 * locked state, but the only thread that it inherits is the one that called fork().
 *
 * The parent lists its threads' holds just before the fork, without stopping the threads. So the
 * list may be slightly out of date, and it is used only to name holders. The analysis decides that
 * a lock can never be released, when a wait never ends and no thread of the child holds the lock.
 */
#pragma once

#include "runtime/core/process.h"

/* Call this once and early, so that the list is made after the program's own fork handlers run. */
bool lock_fork_init(void);

/* Call this before an attach, because the inherited holds may have ended unseen. */
void lock_fork_forget(void);

/*
 * Call this for a wait whose holder is unknown or has no slot. If the holder has exited, or may
 * have, it sets LOCK_INHERITED or LOCK_ABANDONED. It also sets the holder and its site if they are
 * known. Guard held.
 */
void lock_fork_explain_wait(struct arena_thread *slot, struct record *wait);

/*
 * Removes an inherited hold of @lock, which is being released or initialized again. Returns the
 * holder's id and sets *@site, or returns 0 if there is no such hold. It needs no guard.
 */
WEFT_SHARED int32_t weft_lock_fork_remove(const void *lock, uint64_t *site);
