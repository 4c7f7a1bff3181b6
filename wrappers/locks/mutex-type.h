/*
 * The lock_type of a mutex. It is in a header so that lock.c can inline its operations: most of
 * them run while the mutex is held, where every instruction keeps the waiters waiting.
 */
#pragma once

#include "wrappers/glibc/mutex.h"
#include "wrappers/glibc/real.h"
#include "wrappers/locks/lock.h"

/* Does what pthread_mutex_trylock() does. */
static inline int mutex_type_trylock(void *pointer)
{
	pthread_mutex_t *mutex = pointer;

	/* glibc has to judge a call of the owner, which is an error or a recursive lock. */
	if (thread_has_slot() && mutex_allows_inline(mutex) &&
	    CMM_LOAD_SHARED(mutex->__data.__owner) != weft_thread.tid)
		return !CMM_LOAD_SHARED(mutex->__data.__lock) &&
				       mutex_trylock_inline(mutex, weft_thread.tid)
			       ? 0
			       : EBUSY;
	return REAL(pthread_mutex_trylock)(mutex);
}

static inline int mutex_type_try(void *mutex)
{
	static const struct timespec expired;

	if (!mutex_is_robust(mutex))
		return mutex_type_trylock(mutex);

	/* glibc's trylock leaves an unrecoverable mutex locked, and the next caller would hang. */
	int result = REAL(pthread_mutex_timedlock)(mutex, &expired);

	return result == ETIMEDOUT ? EBUSY : result;
}

static inline int mutex_type_block(void *mutex, const struct deadline *deadline)
{
	if (deadline)
		return REAL(pthread_mutex_clocklock)(mutex, deadline->clock, deadline->time);
	return REAL(pthread_mutex_lock)(mutex);
}

static inline int mutex_type_unlock(void *pointer)
{
	pthread_mutex_t *mutex = pointer;

	/* Reading the lock word first spares an atomic operation that would fail. */
	if (thread_has_slot() && mutex_allows_inline(mutex) &&
	    CMM_LOAD_SHARED(mutex->__data.__lock) == 1 &&
	    mutex_unlock_inline(mutex, weft_thread.tid))
		return 0;
	return REAL(pthread_mutex_unlock)(mutex);
}

static const struct lock_type mutex_type = {
	.kind = LOCK_MUTEX,
	.try = mutex_type_try,
	.block = mutex_type_block,
	.unlock = mutex_type_unlock,
	.owner = mutex_owner,
	.stays_locked = mutex_is_nested,
	.releasable_holds = mutex_releasable_holds,
	.may_be_shared = mutex_may_be_shared,
	.has_waiters = mutex_has_waiters,
	.may_be_retaken = mutex_has_condition_waiters,
};

/* These are lock.h's functions, compiled for this type alone. The first has no deadline. */
int lock_acquire_mutex(pthread_mutex_t *mutex, uintptr_t caller);
int lock_try_mutex(pthread_mutex_t *mutex, uintptr_t caller);
int lock_release_mutex(pthread_mutex_t *mutex, uintptr_t caller);
