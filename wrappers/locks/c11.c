/*
 * Wraps <threads.h>. glibc builds it on its pthread code without going through the exported
 * symbols, so this file builds it again on top of the pthread wrappers. These calls have no classic
 * events.
 */
#include <threads.h>

#include "wrappers/glibc/real.h"
#include "wrappers/locks/mutex-type.h"

static int to_thrd_status(int error)
{
	switch (error) {
	case 0:
		return thrd_success;
	case ENOMEM:
		return thrd_nomem;
	case ETIMEDOUT:
		return thrd_timedout;
	case EBUSY:
		return thrd_busy;
	default:
		return thrd_error;
	}
}

WEFT_EXPORT int mtx_lock(mtx_t *mutex)
{
	return to_thrd_status(lock_acquire_mutex((pthread_mutex_t *)mutex, CALLER()));
}

WEFT_EXPORT int mtx_timedlock(mtx_t *mutex, const struct timespec *time)
{
	struct deadline deadline = { CLOCK_REALTIME, time };

	return to_thrd_status(lock_acquire(&mutex_type, mutex, &deadline, CALLER()));
}

WEFT_EXPORT int mtx_trylock(mtx_t *mutex)
{
	return to_thrd_status(lock_try_mutex((pthread_mutex_t *)mutex, CALLER()));
}

WEFT_EXPORT int mtx_unlock(mtx_t *mutex)
{
	return to_thrd_status(lock_release_mutex((pthread_mutex_t *)mutex, CALLER()));
}

WEFT_EXPORT int cnd_wait(cnd_t *condition, mtx_t *mutex)
{
	return to_thrd_status(condition_wait((pthread_cond_t *)condition, (pthread_mutex_t *)mutex,
					     NULL, CALLER()));
}

WEFT_EXPORT int cnd_timedwait(cnd_t *condition, mtx_t *mutex, const struct timespec *time)
{
	struct deadline deadline = { CONDITION_CLOCK, time };

	return to_thrd_status(condition_wait((pthread_cond_t *)condition, (pthread_mutex_t *)mutex,
					     &deadline, CALLER()));
}

WEFT_EXPORT int cnd_signal(cnd_t *condition)
{
	return to_thrd_status(condition_wake((pthread_cond_t *)condition, false, CALLER()));
}

WEFT_EXPORT int cnd_broadcast(cnd_t *condition)
{
	return to_thrd_status(condition_wake((pthread_cond_t *)condition, true, CALLER()));
}

WEFT_EXPORT int thrd_join(thrd_t thread, int *result)
{
	void *outcome = NULL;
	int error = join_thread(thread, &outcome, NULL, CALLER());

	if (result)
		*result = (int)(uintptr_t)outcome;
	return to_thrd_status(error);
}
