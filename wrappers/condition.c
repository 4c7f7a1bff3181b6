/*
 * A condition wait releases its mutex and takes it again inside glibc, out of the mutex wrappers'
 * sight. So it ends one hold here and begins another. The time in between is idleness.
 *
 * A cancelled thread never comes back here. Its clean-up handler unlocks a mutex that was taken
 * unseen, which is allowed for.
 */
#include "wrappers/glibc-mutex.h"
#include "wrappers/hold.h"
#include "wrappers/real.h"
#include "wrappers/way.h"

static struct release before_wait(pthread_mutex_t *mutex)
{
	struct release release = hold_end(mutex);
	struct guard guard;

	if (waiters_present(release.look, mutex) && !mutex_is_nested(mutex) &&
	    guard_enter_with_slot(&guard)) {
		release.time = process_now();
		weft_handoff_before_wait(guard.slot, &release);
		guard_leave(&guard);
	}
	return release;
}

static int after_wait(pthread_mutex_t *mutex, const struct release *release, int result,
		      uintptr_t caller)
{
	uint64_t look = waiters_look(mutex);
	struct guard guard;

	if (!way_traces_locks() || result == EPERM)
		return result;
	if ((release->time || waiters_arrived(release->look, look)) &&
	    guard_enter_with_slot(&guard)) {
		weft_handoff_after_wait(guard.slot, release, caller);
		guard_leave(&guard);
	}
	if (result != ENOTRECOVERABLE)
		hold_begin(mutex, caller, hold_time(look, mutex));
	return result;
}

WEFT_EXPORT int pthread_cond_wait(pthread_cond_t *condition, pthread_mutex_t *mutex)
{
	struct release release = before_wait(mutex);
	int result = REAL(pthread_cond_wait)(condition, mutex);

	return after_wait(mutex, &release, result, CALLER());
}

WEFT_EXPORT int pthread_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex,
				       const struct timespec *time)
{
	struct release release = before_wait(mutex);
	int result = REAL(pthread_cond_timedwait)(condition, mutex, time);

	return after_wait(mutex, &release, result, CALLER());
}

WEFT_EXPORT int pthread_cond_clockwait(pthread_cond_t *condition, pthread_mutex_t *mutex,
				       clockid_t clock, const struct timespec *time)
{
	struct release release = before_wait(mutex);
	int result = REAL(pthread_cond_clockwait)(condition, mutex, clock, time);

	return after_wait(mutex, &release, result, CALLER());
}
