/*
 * Records contention: each wait for a lock, and a hand-off for each hold that overlaps a wait. This
 * code is the same for every kind of lock.
 *
 * Unwinding is the expensive part, and its time must not be counted as contention. So a waiter
 * unwinds before its wait begins, and a holder unwinds after it has unlocked.
 *
 * Every function here must be called with the guard held.
 */
#pragma once

#include "runtime/locks/waiters.h"

/*
 * Call this after the first try has failed. The caller sets the lock's address, kind and flags in
 * @wait, and this fills in the rest. Unless @unwind is set, the stack consists of @caller alone.
 */
WEFT_SHARED void weft_wait_prepare(struct arena_thread *slot, struct record *wait, uintptr_t caller,
				   bool unwind);

/*
 * Adds the thread to the lock's waiters, and times the prepared @wait. The caller must then try the
 * lock again, and call weft_wait_begin() if that fails. In either case it ends with
 * waiters_leave().
 */
static inline void wait_announce(struct record *wait)
{
	waiters_arrive((const void *)wait->lock.address);
	wait->time = process_now();
}

/* Records the wait before the thread blocks, so that a wait that never ends is in the trace too. */
WEFT_SHARED void weft_wait_begin(struct arena_thread *slot, struct record *wait, int32_t holder);

/* Returns the time. @caller is 0, unless the wait began without a full stack and needs one. */
WEFT_SHARED uint64_t weft_wait_end(struct arena_thread *slot, const struct record *wait, int status,
				   uintptr_t caller);

/* Records a retake (see record.h). @overdue_ns is the time since the wait's deadline, or 0. */
WEFT_SHARED void weft_wait_retake(struct arena_thread *slot, struct lock_identity mutex,
				  uint64_t overdue_ns);

/* Returns a site that stands for the whole stack from @caller outwards. */
WEFT_SHARED uint64_t weft_site_with_callers(struct arena_thread *slot, uintptr_t caller);

/* A hold that is about to end, or a post or signal that is about to be made. */
struct release {
	struct arena_hold hold;
	int32_t acquirer; /* The thread that took the lock, if that is another one; else 0. */
	uint8_t flags;    /* RECORD_SYNC, if the only waiters are not in the table of waiters. */
	uint64_t waiters_before; /* What waiters_read() gave before the unlock. */
	uint64_t time; /* The time of the release, or 0 if nobody was waiting before it. */
};

/* After an unlock, this records a hand-off if anybody waited, even if they came during it. */
WEFT_SHARED void weft_handoff(struct arena_thread *slot, const struct release *release,
			      uintptr_t caller);

/*
 * A condition wait releases its mutex and may never return. So the first of these records the end
 * of the hold beforehand, and the second adds its stack afterwards.
 */
WEFT_SHARED void weft_handoff_before_wait(struct arena_thread *slot, const struct release *release);
WEFT_SHARED void weft_handoff_after_wait(struct arena_thread *slot, const struct release *release,
					 uintptr_t caller);
