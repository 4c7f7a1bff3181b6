/*
 * Records futex calls as waits and hand-offs. Only a contended lock makes such a call, so a holder
 * is known by the stack of its unlock alone. weft/futex.h explains how a call gets its kind.
 *
 * The word that a call names may be unmapped or freed, so it is never read here.
 */
#pragma once

#include "runtime/core/process.h"

/* The libraries whose futex calls need special treatment. */
enum futex_caller {
	FUTEX_CALLER_PROGRAM,
	FUTEX_CALLER_TRACER, /* LTTng, liburcu or weft itself. Its calls are not recorded. */
	FUTEX_CALLER_LIBSTDCXX,
	FUTEX_CALLER_TBB,
};

struct futex_call {
	uintptr_t word;
	uintptr_t caller;
	enum futex_caller library;
	unsigned flags; /* Lock flags. LOCK_SHARED says that the call has no FUTEX_PRIVATE_FLAG. */
	unsigned hints;
};

/* A wake-up that is about to be made. */
struct futex_wake {
	uintptr_t lock; /* The lock that the word stands for, which is usually the word itself. */
	uint64_t since; /* When the thread's own wait for that lock ended, or 0. */
	uint32_t own_stack; /* This and @own_hints are those of that wait. */
	uint16_t own_hints;
	uint16_t waiter_hints;
	uint32_t waiter_stack;
	bool has_waiters; /* A thread of this process is waiting. */
};

/* These two need no guard. */
WEFT_SHARED enum futex_caller weft_futex_find_caller(uintptr_t caller);
WEFT_SHARED struct futex_wake weft_futex_prepare_wake(uintptr_t word);

/* The rest must be called with the guard held. */

/* Fills in @wait and records it. The caller ends with waiters_leave() on the wait's lock. */
WEFT_SHARED void weft_futex_begin_wait(struct arena_thread *slot, const struct futex_call *call,
				       struct record *wait);
WEFT_SHARED void weft_futex_end_wait(struct arena_thread *slot, const struct record *wait,
				     int status);

/* Records a wake-up that was made at @time, once for each of @count waiters. */
WEFT_SHARED void weft_futex_hand_off(struct arena_thread *slot, const struct futex_call *call,
				     const struct futex_wake *wake, uint64_t time, unsigned count);

/* Records that the wake-up gives back a semaphore that the thread had waited for. */
WEFT_SHARED void weft_futex_give_back(struct arena_thread *slot, const struct futex_wake *wake);
