/*
 * The condition variable wrappers. A condition wait releases its mutex and takes it again inside
 * glibc, where the mutex wrappers cannot see it. So the wrapper here ends one hold and begins
 * another. The time in between is an idle wait, not contention.
 *
 * If the thread is cancelled, glibc takes the mutex again but no hold begins. lock_end_hold()
 * allows for that when the thread's clean-up handler unlocks it.
 */
#include "wrappers/backend.h"
#include "wrappers/glibc/real.h"
#include "wrappers/locks/idle-wait.h"

static void before_wait(pthread_mutex_t *mutex, struct release *release)
{
	struct guard guard;

	lock_end_hold(&mutex_type, mutex, release);
	if (lock_is_awaited(&mutex_type, release) && guard_enter_with_slot(&guard)) {
		release->time = process_now();
		weft_handoff_before_wait(guard.slot, release);
		guard_leave(&guard);
	}
}

static void after_wait(pthread_mutex_t *mutex, const struct release *release, uintptr_t caller)
{
	struct guard guard;

	if ((release->time ||
	     waiters_arrived(release->waiters_before, waiters_read_after_unlock(mutex))) &&
	    guard_enter_with_slot(&guard)) {
		weft_handoff_after_wait(guard.slot, release, caller);
		guard_leave(&guard);
	}
}

static int block(pthread_cond_t *condition, pthread_mutex_t *mutex, const struct deadline *deadline)
{
	if (!deadline)
		return REAL(pthread_cond_wait)(condition, mutex);
	if (deadline->clock == CONDITION_CLOCK)
		return REAL(pthread_cond_timedwait)(condition, mutex, deadline->time);
	return REAL(pthread_cond_clockwait)(condition, mutex, deadline->clock, deadline->time);
}

int condition_wait(pthread_cond_t *condition, pthread_mutex_t *mutex,
		   const struct deadline *deadline, uintptr_t caller)
{
	struct release release;
	uint64_t retaken;
	int result;

	{
		IDLE_WAIT(idle, condition, LOCK_CONDITION, deadline ? LOCK_TIMED : 0);

		/* Unwind after the wait, so that it does not delay the mutex's waiters. */
		idle.unwind_from = caller;
		idle_wait_begin(&idle, NULL, 0, caller);
		before_wait(mutex, &release);
		result = idle.status = block(condition, mutex, deadline);
		retaken = lock_hold_start_time(&mutex_type, mutex);
	}
	if (!backend_traces_locks() || result == EPERM)
		return result;
	after_wait(mutex, &release, caller);
	if (result != ENOTRECOVERABLE)
		lock_begin_hold(&mutex_type, mutex, 0, retaken, caller, 0);
	return result;
}

WEFT_EXPORT int pthread_cond_wait(pthread_cond_t *condition, pthread_mutex_t *mutex)
{
	return condition_wait(condition, mutex, NULL, CALLER());
}

WEFT_EXPORT int pthread_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex,
				       const struct timespec *time)
{
	return condition_wait(condition, mutex, &(struct deadline){ CONDITION_CLOCK, time },
			      CALLER());
}

WEFT_EXPORT int pthread_cond_clockwait(pthread_cond_t *condition, pthread_mutex_t *mutex,
				       clockid_t clock, const struct timespec *time)
{
	if (!clock_is_supported(clock))
		return REAL(pthread_cond_clockwait)(condition, mutex, clock, time);
	return condition_wait(condition, mutex, &(struct deadline){ clock, time }, CALLER());
}

static int wake_one(void *condition)
{
	return REAL(pthread_cond_signal)(condition);
}

static int wake_all(void *condition)
{
	return REAL(pthread_cond_broadcast)(condition);
}

int condition_wake(pthread_cond_t *condition, bool broadcast, uintptr_t caller)
{
	return idle_wait_wake(condition, LOCK_CONDITION, broadcast ? LOCK_BROADCAST : 0,
			      broadcast ? wake_all : wake_one, caller);
}

WEFT_EXPORT int pthread_cond_signal(pthread_cond_t *condition)
{
	return condition_wake(condition, false, CALLER());
}

WEFT_EXPORT int pthread_cond_broadcast(pthread_cond_t *condition)
{
	return condition_wake(condition, true, CALLER());
}
