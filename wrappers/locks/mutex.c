/*
 * The mutex wrappers. pthread_mutex_lock() and pthread_mutex_unlock() handle only the uncontended
 * case themselves. Every other case leaves through a tail call, so that the common one has few
 * registers to save.
 */
#include "wrappers/locks/lock.h"

#include "wrappers/backend.h"
#include "wrappers/glibc/mutex.h"
#include "wrappers/glibc/real.h"

static int real_trylock(void *mutex)
{
	return REAL(pthread_mutex_trylock)(mutex);
}

/* Reading the lock word first spares a contended mutex an atomic operation that would fail. */
static bool can_inline(const pthread_mutex_t *mutex, int word)
{
	return thread_has_slot() && mutex_allows_inline(mutex) &&
	       CMM_LOAD_SHARED(mutex->__data.__lock) == word;
}

static int try_before_blocking(void *mutex)
{
	static const struct timespec expired;

	if (can_inline(mutex, 0) && mutex_trylock_inline(mutex, weft_thread.tid))
		return 0;
	if (!mutex_is_robust(mutex))
		return real_trylock(mutex);

	/* glibc's trylock leaves an unrecoverable mutex locked, and the next caller would hang. */
	int result = REAL(pthread_mutex_timedlock)(mutex, &expired);

	return result == ETIMEDOUT ? EBUSY : result;
}

static int block(void *mutex, const struct deadline *deadline)
{
	if (deadline)
		return REAL(pthread_mutex_clocklock)(mutex, deadline->clock, deadline->time);
	return REAL(pthread_mutex_lock)(mutex);
}

static int unlock(void *mutex)
{
	if (can_inline(mutex, 1) && mutex_unlock_inline(mutex, weft_thread.tid))
		return 0;
	return REAL(pthread_mutex_unlock)(mutex);
}

const struct lock_type mutex_type = {
	.kind = LOCK_MUTEX,
	.try = try_before_blocking,
	.block = block,
	.unlock = unlock,
	.owner = mutex_owner,
	.stays_locked = mutex_is_nested,
	.releasable_holds = mutex_releasable_holds,
	.may_be_shared = mutex_may_be_shared,
	.has_waiters = mutex_has_waiters,
	.may_be_retaken = mutex_has_condition_waiters,
};

static int lock_first_call(pthread_mutex_t *mutex);
static int unlock_first_call(pthread_mutex_t *mutex);

/* The idle drop-in jumps through these. They start as look-up stubs, so need no test for NULL. */
static int (*next_lock)(pthread_mutex_t *) = lock_first_call;
static int (*next_unlock)(pthread_mutex_t *) = unlock_first_call;

static int lock_first_call(pthread_mutex_t *mutex)
{
	next_lock = REAL(pthread_mutex_lock);
	return next_lock(mutex);
}

static int unlock_first_call(pthread_mutex_t *mutex)
{
	next_unlock = REAL(pthread_mutex_unlock);
	return next_unlock(mutex);
}

static NOINLINE int acquire_slow(pthread_mutex_t *mutex, uintptr_t caller)
{
	classic_emit(lock_req, mutex, caller);
	/* This must be a tail call, or lock_acquire() could not read the caller's outer word. */
	if (!classic_is_on(lock_acq))
		return lock_acquire(&mutex_type, mutex, NULL, caller);

	int result = lock_acquire(&mutex_type, mutex, NULL, caller);

	classic_emit(lock_acq, mutex, result, caller);
	return result;
}

WEFT_EXPORT int pthread_mutex_lock(pthread_mutex_t *mutex)
{
	int classic = classic_state(lock_req) | classic_state(lock_acq);

	if (caa_likely(!(classic | backend_lock_state())))
		return next_lock(mutex);
	if (caa_unlikely(classic) || caa_unlikely(!thread_has_slot()) ||
	    caa_unlikely(backend_counts_all_locks()) || caa_unlikely(!mutex_allows_inline(mutex)) ||
	    caa_unlikely(waiters_possible(waiters_read(mutex))) ||
	    caa_unlikely(site_is_pass_through(CALLER())) ||
	    !mutex_trylock_inline(mutex, weft_thread.tid))
		return acquire_slow(mutex, CALLER());
	holds_push(weft_thread.slot,
		   (struct arena_hold){ (uintptr_t)mutex,
					CALLER(),
					LOCK_SITE_OUTER_WORD(),
					0,
					{ .details = lock_stamp_of_mutex(mutex) } });
	return 0;
}

WEFT_EXPORT int pthread_mutex_timedlock(pthread_mutex_t *mutex, const struct timespec *time)
{
	return lock_acquire(&mutex_type, mutex, &(struct deadline){ CLOCK_REALTIME, time },
			    CALLER());
}

WEFT_EXPORT int pthread_mutex_clocklock(pthread_mutex_t *mutex, clockid_t clock,
					const struct timespec *time)
{
	/* An unsupported clock is an error even if the mutex is free. */
	if (!clock_is_supported(clock))
		return REAL(pthread_mutex_clocklock)(mutex, clock, time);
	return lock_acquire(&mutex_type, mutex, &(struct deadline){ clock, time }, CALLER());
}

int mutex_try(pthread_mutex_t *mutex, uintptr_t caller)
{
	return lock_try(&mutex_type, mutex, real_trylock, caller);
}

WEFT_EXPORT int pthread_mutex_trylock(pthread_mutex_t *mutex)
{
	int result = mutex_try(mutex, CALLER());

	classic_emit(trylock, mutex, result, CALLER());
	return result;
}

static NOINLINE int release_slow(pthread_mutex_t *mutex, uintptr_t caller)
{
	int result =
		backend_locks_are_idle() ? unlock(mutex) : lock_release(&mutex_type, mutex, caller);

	classic_emit(unlock, mutex, result, caller);
	return result;
}

/* A waiter has arrived during an inline unlock. The hold is still in the thread's list. */
static NOINLINE int hand_off_late(pthread_mutex_t *mutex, uint64_t waiters_before, uintptr_t caller)
{
	struct release release = { .hold.lock = (uintptr_t)mutex,
				   .waiters_before = waiters_before };

	holds_remove(weft_thread.slot, mutex, &release.hold);
	return lock_hand_off_late(&release, caller);
}

WEFT_EXPORT int pthread_mutex_unlock(pthread_mutex_t *mutex)
{
	int classic = classic_state(unlock);

	if (caa_likely(!(classic | backend_lock_state())) && caa_likely(!thread_holds_locks()))
		return next_unlock(mutex);
	if (caa_unlikely(classic) || caa_unlikely(!thread_has_slot()))
		return release_slow(mutex, CALLER());

	struct arena_thread *slot = weft_thread.slot;
	struct arena_hold *hold = holds_latest(slot);
	uint64_t waiters_before = waiters_read(mutex);

	/* A hold has a time if it is counted, shared or waited for. Those take the slow path. */
	if (caa_unlikely(hold->lock != (uintptr_t)mutex) || caa_unlikely(hold->since) ||
	    caa_unlikely(waiters_possible(waiters_before)) ||
	    caa_unlikely(!mutex_allows_inline(mutex)) ||
	    !mutex_unlock_inline(mutex, weft_thread.tid))
		return release_slow(mutex, CALLER());
	if (caa_unlikely(waiters_read_after_unlock(mutex) != waiters_before))
		return hand_off_late(mutex, waiters_before, CALLER());
	holds_pop(slot, hold);
	return 0;
}
