/*
 * Wraps the calls that initialize and destroy locks. The init site gives a name to a lock on the
 * heap. Knowing when a lock is destroyed tells it from the next one at the same address.
 */
#include "runtime/locks/holds.h"
#include "runtime/locks/lock-fork.h"
#include "runtime/locks/lock-table.h"
#include "wrappers/backend.h"
#include "wrappers/glibc/real.h"

/* Initializing a lock again frees it. pthread_atfork handlers often do that in the child. */
static void remove_holds(const void *lock)
{
	struct arena_hold hold;

	while (weft_lock_fork_remove(lock, &hold.site))
		;
	if (thread_has_slot() && holds_find_site(weft_thread.slot, (uintptr_t)lock))
		holds_remove(weft_thread.slot, lock, &hold);
}

/* @result is the real call's, and is 0 on success. */
static int after_init(int result, const volatile void *lock, enum lock_kind kind, uintptr_t caller)
{
	if (result != 0 || !backend_traces_locks())
		return result;
	if (wait_kind_has_holder(kind))
		remove_holds((const void *)lock);
	weft_lock_born((const void *)lock, kind, caller);
	return result;
}

/* This runs even between sessions, or the next lock at the address would inherit this name. */
static int after_destroy(int result, const volatile void *lock)
{
	if (result == 0)
		weft_lock_destroyed((const void *)lock);
	return result;
}

WEFT_EXPORT int pthread_mutex_init(pthread_mutex_t *lock, const pthread_mutexattr_t *attributes)
{
	return after_init(REAL(pthread_mutex_init)(lock, attributes), lock, LOCK_MUTEX, CALLER());
}

WEFT_EXPORT int pthread_mutex_destroy(pthread_mutex_t *lock)
{
	return after_destroy(REAL(pthread_mutex_destroy)(lock), lock);
}

WEFT_EXPORT int pthread_rwlock_init(pthread_rwlock_t *lock, const pthread_rwlockattr_t *attributes)
{
	return after_init(REAL(pthread_rwlock_init)(lock, attributes), lock, LOCK_RWLOCK, CALLER());
}

WEFT_EXPORT int pthread_rwlock_destroy(pthread_rwlock_t *lock)
{
	return after_destroy(REAL(pthread_rwlock_destroy)(lock), lock);
}

WEFT_EXPORT int pthread_spin_init(pthread_spinlock_t *lock, int shared)
{
	return after_init(REAL(pthread_spin_init)(lock, shared), lock, LOCK_SPINLOCK, CALLER());
}

WEFT_EXPORT int pthread_spin_destroy(pthread_spinlock_t *lock)
{
	return after_destroy(REAL(pthread_spin_destroy)(lock), lock);
}

WEFT_EXPORT int pthread_cond_init(pthread_cond_t *lock, const pthread_condattr_t *attributes)
{
	return after_init(REAL(pthread_cond_init)(lock, attributes), lock, LOCK_CONDITION,
			  CALLER());
}

WEFT_EXPORT int pthread_cond_destroy(pthread_cond_t *lock)
{
	return after_destroy(REAL(pthread_cond_destroy)(lock), lock);
}

WEFT_EXPORT int pthread_barrier_init(pthread_barrier_t *lock,
				     const pthread_barrierattr_t *attributes, unsigned count)
{
	return after_init(REAL(pthread_barrier_init)(lock, attributes, count), lock, LOCK_BARRIER,
			  CALLER());
}

WEFT_EXPORT int pthread_barrier_destroy(pthread_barrier_t *lock)
{
	return after_destroy(REAL(pthread_barrier_destroy)(lock), lock);
}

WEFT_EXPORT int sem_init(sem_t *lock, int shared, unsigned value)
{
	return after_init(REAL(sem_init)(lock, shared, value), lock, LOCK_SEMAPHORE, CALLER());
}

WEFT_EXPORT int sem_destroy(sem_t *lock)
{
	return after_destroy(REAL(sem_destroy)(lock), lock);
}

/* The next named semaphore is likely to be mapped at the same address. */
WEFT_EXPORT int sem_close(sem_t *lock)
{
	return after_destroy(REAL(sem_close)(lock), lock);
}

WEFT_EXPORT int mtx_init(mtx_t *lock, int type)
{
	return after_init(REAL(mtx_init)(lock, type), lock, LOCK_MUTEX, CALLER());
}

WEFT_EXPORT void mtx_destroy(mtx_t *lock)
{
	REAL(mtx_destroy)(lock);
	after_destroy(0, lock);
}

WEFT_EXPORT int cnd_init(cnd_t *lock)
{
	return after_init(REAL(cnd_init)(lock), lock, LOCK_CONDITION, CALLER());
}

WEFT_EXPORT void cnd_destroy(cnd_t *lock)
{
	REAL(cnd_destroy)(lock);
	after_destroy(0, lock);
}
