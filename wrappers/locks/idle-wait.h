/*
 * Waits for what nobody holds: a semaphore, a condition, a barrier or a thread. Most are
 * cancellation points, so the wait is a variable with a clean-up, and ends however its scope does.
 */
#pragma once

#include "wrappers/locks/lock.h"

struct idle_wait {
	struct record wait; /* Has a time once it is announced. */
	bool began;
	int status;
	uintptr_t unwind_from; /* If the stack is to be taken at the end. */
};

#define IDLE_WAIT(name, object, lock_kind, lock_flags)                                            \
	struct idle_wait name __attribute__((cleanup(idle_wait_end))) = {                         \
		.wait.lock = { (uintptr_t)(object), .kind = (lock_kind), .flags = (lock_flags) }, \
		.status = WAIT_CANCELLED,                                                         \
	}

/*
 * Records that the thread is about to block, on @thread if that is not 0. If @try, given the
 * object, succeeds once the wait has been announced, returns false: there is no need to.
 */
bool idle_wait_begin(struct idle_wait *idle, bool (*try)(void *), int32_t thread, uintptr_t caller);

void idle_wait_end(struct idle_wait *idle);

/* Calls @wake on the object, and records it if anybody waits. Safe in a signal handler. */
int idle_wait_wake(void *object, enum lock_kind kind, unsigned flags, int (*wake)(void *),
		   uintptr_t caller);
