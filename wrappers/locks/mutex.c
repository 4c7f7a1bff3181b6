/*
 * The mutex wrappers. pthread_mutex_lock() and pthread_mutex_unlock() handle only the uncontended
 * case themselves. Every other case leaves through a tail call, so that the common one has few
 * registers to save.
 */
#include "wrappers/backend.h"
#include "wrappers/locks/mutex-type.h"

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

static inline int acquire(pthread_mutex_t *mutex, uintptr_t caller)
{
	return backend_traces_locks() ? lock_acquire_mutex(mutex, caller) : next_lock(mutex);
}

static NOINLINE int acquire_slow(pthread_mutex_t *mutex, uintptr_t caller)
{
	classic_emit(lock_req, mutex, caller);
	/* This must be a tail call, or lock_acquire() could not read the caller's outer word. */
	if (!classic_is_on(lock_acq))
		return acquire(mutex, caller);

	int result = acquire(mutex, caller);

	classic_emit(lock_acq, mutex, result, caller);
	return result;
}

WEFT_EXPORT LINE_ALIGNED int pthread_mutex_lock(pthread_mutex_t *mutex)
{
	int classic = classic_state(lock_req) | classic_state(lock_acq);

	if (backend_is_mostly_idle() && caa_likely(!(classic | backend_lock_state())))
		return next_lock(mutex);
	if (caa_unlikely(classic) || caa_unlikely(!backend_traces_only_contention()) ||
	    caa_unlikely(!thread_has_slot()) ||
	    caa_unlikely(waiters_possible(*waiters_bucket(mutex))) ||
	    caa_unlikely(site_is_pass_through(CALLER())))
		return acquire_slow(mutex, CALLER());
	prefetch_for_writing(mutex);
	if (caa_unlikely(!mutex_allows_inline(mutex)) ||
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

WEFT_EXPORT int pthread_mutex_trylock(pthread_mutex_t *mutex)
{
	int result = lock_try_mutex(mutex, CALLER());

	classic_emit(trylock, mutex, result, CALLER());
	return result;
}

static NOINLINE int release_slow(pthread_mutex_t *mutex, uintptr_t caller)
{
	int result = backend_locks_are_idle() ? mutex_type_unlock(mutex)
					      : lock_release_mutex(mutex, caller);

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

WEFT_EXPORT LINE_ALIGNED int pthread_mutex_unlock(pthread_mutex_t *mutex)
{
	int classic = classic_state(unlock);

	if (backend_is_mostly_idle() && caa_likely(!(classic | backend_lock_state())) &&
	    caa_likely(!thread_holds_locks()))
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
