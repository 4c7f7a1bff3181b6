/*
 * What is recorded of a lock that somebody waits for: the waits, and a hand-off for each hold
 * that overlaps one. It knows nothing of interposing, or of any one kind of lock.
 *
 * Unwinding is the expensive part, and must not pass for contention: a waiter does it before its
 * wait begins, and a holder after it has unlocked.
 *
 * Every function here is called with the guard held.
 */
#pragma once

#include "runtime/core/process.h"

/*
 * Announces a thread whose try has failed. @wait has the lock's address, kind and flags, and gets
 * the rest. The caller then tries again, and either withdraws or begins the wait. Without @unwind
 * the stack is the caller alone.
 */
WEFT_SHARED void weft_wait_announce(struct arena_thread *slot, struct record *wait,
				    uintptr_t caller, bool unwind);

/* Records the wait before the thread blocks, so that one that never ends is in the trace. */
WEFT_SHARED void weft_wait_begin(struct arena_thread *slot, struct record *wait, int32_t holder);

/* Returns the time. With a @caller, gives the stack that the wait began without. */
WEFT_SHARED uint64_t weft_wait_end(struct arena_thread *slot, const struct record *wait, int status,
				   uintptr_t caller);

/* A site that keeps the callers too. */
WEFT_SHARED uint64_t weft_site_with_callers(struct arena_thread *slot, uintptr_t caller);

/* A hold that is about to end, or a post or signal that is about to be made. */
struct release {
	struct arena_hold hold;
	int32_t acquirer; /* The thread that took the lock, if that is another one; else 0. */
	uint64_t waiters_before; /* At the waiters, before the unlock. */
	uint64_t time;           /* 0 if nobody was waiting then. */
};

/* After an unlock: records the hand-off if anybody waited, however late they came. */
WEFT_SHARED void weft_handoff(struct arena_thread *slot, const struct release *release,
			      uintptr_t caller);

/*
 * A condition wait may never return, so the end of the hold is recorded beforehand, and its stack
 * follows afterwards.
 */
WEFT_SHARED void weft_handoff_before_wait(struct arena_thread *slot, const struct release *release);
WEFT_SHARED void weft_handoff_after_wait(struct arena_thread *slot, const struct release *release,
					 uintptr_t caller);
