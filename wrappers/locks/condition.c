/*
 * The condition variable wrappers. A condition wait releases its mutex and takes it again inside
 * glibc, where the mutex wrappers cannot see it. So the wrapper here ends one hold and begins
 * another. The time in between is an idle wait, not contention.
 *
 * The exception is the time from the signal until the mutex is free. A holder that may have delayed
 * the waiter records a hand-off, the waiter records a retake, and the analysis puts them together.
 *
 * If the thread is cancelled, glibc takes the mutex again but no hold begins. lock_end_hold()
 * allows for that when the thread's clean-up handler unlocks it.
 */
#include <sys/param.h>

#include "wrappers/backend.h"
#include "wrappers/glibc/mutex.h"
#include "wrappers/glibc/real.h"
#include "wrappers/glibc/waitable.h"
#include "wrappers/locks/idle-wait.h"
#include "wrappers/locks/mutex-type.h"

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

static uint64_t overdue_ns(clockid_t clock, const struct timespec *deadline)
{
	struct timespec now;

	clock_gettime(clock, &now);

	/* A deadline in the distant past is cut short, so that this cannot overflow. */
	int64_t seconds =
		now.tv_sec - MIN(MAX(deadline->tv_sec, now.tv_sec - INT32_MAX), now.tv_sec);
	int64_t ns = seconds * (int64_t)NS_PER_S + now.tv_nsec - deadline->tv_nsec;

	return MAX(ns, 1);
}

/* @missed is the deadline, with its true clock, if the wait has timed out. Otherwise it is NULL. */
static void record_retake(pthread_mutex_t *mutex, const struct deadline *missed)
{
	struct lock_identity identity = { (uintptr_t)mutex, .kind = LOCK_MUTEX,
					  .flags = mutex_may_be_shared(mutex) ? LOCK_SHARED : 0 };
	struct guard guard;

	if (!guard_enter_with_slot(&guard))
		return;
	weft_wait_retake(guard.slot, identity,
			 missed ? overdue_ns(missed->clock, missed->time) : 0);
	guard_leave(&guard);
}

/* Blocks, and then records a retake if the mutex has changed hands meanwhile. */
static int block_and_retake(pthread_cond_t *condition, pthread_mutex_t *mutex,
			    const struct deadline *deadline)
{
	uint32_t handoffs = lock_count_handoffs(mutex);
	/* The condition may be destroyed before the wait returns. */
	struct deadline exact = deadline ? *deadline : (struct deadline){ 0 };

	if (exact.clock == CONDITION_CLOCK)
		exact.clock = condition_clock(condition);

	int result = block(condition, mutex, deadline);

	/* Holders in other processes do not count their hand-offs here. */
	if ((result == 0 || (result == ETIMEDOUT && deadline)) &&
	    (lock_count_handoffs(mutex) != handoffs || mutex_may_be_shared(mutex)))
		record_retake(mutex, result ? &exact : NULL);
	return result;
}

int condition_wait(pthread_cond_t *condition, pthread_mutex_t *mutex,
		   const struct deadline *deadline, uintptr_t caller)
{
	IDLE_WAIT(idle, condition, LOCK_CONDITION,
		  (deadline ? LOCK_TIMED : 0) | idle_wait_sharing(condition_is_shared(condition)));
	/* A mutex that is locked twice is not released by the wait. */
	bool may_retake = lock_traces_sync(caller) && !mutex_is_nested(mutex);
	struct release release;

	/* Unwind after the wait, so that it does not delay the mutex's waiters. */
	idle.unwind_from = caller;
	idle.mutex = may_retake && !mutex_may_be_shared(mutex) ? mutex : NULL;
	idle_wait_begin(&idle, NULL, 0, caller);
	before_wait(mutex, &release);

	int result = may_retake ? block_and_retake(condition, mutex, deadline)
				: block(condition, mutex, deadline);
	uint64_t retaken = lock_hold_start_time(&mutex_type, mutex);

	idle.status = result;
	idle_wait_end(&idle);
	if (may_retake && !retaken)
		retaken = idle.ended;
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
	unsigned sharing = idle_wait_sharing(condition_is_shared(condition));

	return idle_wait_wake(condition, LOCK_CONDITION, sharing | (broadcast ? LOCK_BROADCAST : 0),
			      sharing && condition_has_waiters(condition),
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
