/*
 * Records idle waits. These are waits for something that nobody holds: a semaphore, a condition, a
 * barrier or the end of a thread.
 *
 * Most of them are cancellation points. So a wait is a variable with a clean-up function, and it
 * ends when its scope does, even if the thread is cancelled.
 */
#pragma once

#include "wrappers/locks/lock.h"

struct idle_wait {
	struct record wait; /* Its time is set once the wait has been announced. */
	bool began;
	int status;
	uintptr_t unwind_from; /* The caller, if the stack is to be unwound when the wait ends. */
};

#define IDLE_WAIT(name, object, lock_kind, lock_flags)                                            \
	struct idle_wait name __attribute__((cleanup(idle_wait_end))) = {                         \
		.wait.lock = { (uintptr_t)(object), .kind = (lock_kind), .flags = (lock_flags) }, \
		.status = WAIT_CANCELLED,                                                         \
	}

/*
 * Records that the thread is about to block. For a join, @thread is the tid that it waits for.
 *
 * Unless @try is NULL, it is called on the object once the wait has been announced. If it succeeds,
 * this returns false, and the caller must not block.
 */
bool idle_wait_begin(struct idle_wait *idle, bool (*try)(void *), int32_t thread, uintptr_t caller);

void idle_wait_end(struct idle_wait *idle);

/* Calls @wake on the object, and records a hand-off if anybody waits. Safe in a signal handler. */
int idle_wait_wake(void *object, enum lock_kind kind, unsigned flags, int (*wake)(void *),
		   uintptr_t caller);
