/*
 * Records idle waits. These are waits for something that nobody holds: a semaphore, a condition, a
 * barrier or the end of a thread. The locks that do not fit a lock_type record their waits here
 * too.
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
	const void *mutex;     /* The mutex that a condition wait must retake, or NULL. */
	uint64_t ended;        /* When it ended, or 0 if it was not recorded. */
};

#define IDLE_WAIT(name, object, lock_kind, lock_flags)                                            \
	struct idle_wait name __attribute__((cleanup(idle_wait_end))) = {                         \
		.wait.lock = { (uintptr_t)(object), .kind = (lock_kind), .flags = (lock_flags) }, \
		.status = WAIT_CANCELLED,                                                         \
	}

/*
 * Records that the thread is about to block. @thread is the tid that it waits for, or 0.
 *
 * Unless @try is NULL, it is called on the object once the wait has been announced. If it succeeds,
 * this returns false, and the caller must not block.
 */
bool idle_wait_begin(struct idle_wait *idle, bool (*try)(void *), int32_t thread, uintptr_t caller);

/* It may be called before the scope ends, and then does nothing more at that end. */
void idle_wait_end(struct idle_wait *idle);

/* The flag for an object that @is_shared between processes. Only --waits=on pairs their records. */
#define idle_wait_sharing(is_shared) (backend_traces_waits() && (is_shared) ? LOCK_SHARED : 0)

/*
 * Calls @wake on the object, and records a hand-off if anybody waits. A shared object must say
 * whether it @has_waiters, as they may be in other processes. Safe in a signal handler.
 */
int idle_wait_wake(void *object, enum lock_kind kind, unsigned flags, bool has_waiters,
		   int (*wake)(void *), uintptr_t caller);
