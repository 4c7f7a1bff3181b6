/*
 * The mutex wrappers. Each exported function is the uncontended case and nothing more; every
 * other case leaves through a call at its end, so that the common one saves few registers.
 */
#include "wrappers/glibc-mutex.h"
#include "wrappers/hold.h"
#include "wrappers/real.h"
#include "wrappers/way.h"

#define NOINLINE __attribute__((noinline))

struct deadline {
	clockid_t clock;
	const struct timespec *time;
};

static bool was_taken(int result)
{
	return result == 0 || result == EOWNERDEAD;
}

static int block(pthread_mutex_t *mutex, const struct deadline *deadline)
{
	if (deadline)
		return REAL(pthread_mutex_clocklock)(mutex, deadline->clock, deadline->time);
	return REAL(pthread_mutex_lock)(mutex);
}

static int try_first(pthread_mutex_t *mutex)
{
	static const struct timespec long_ago;

	if (!mutex_is_robust(mutex))
		return REAL(pthread_mutex_trylock)(mutex);

	/* glibc's trylock leaves an unrecoverable mutex locked, and the next caller would hang. */
	int result = REAL(pthread_mutex_timedlock)(mutex, &long_ago);

	return result == ETIMEDOUT ? EBUSY : result;
}

/* Finishes a lock call whose first try returned @result, at about @since. */
static NOINLINE int contend(pthread_mutex_t *mutex, const struct deadline *deadline,
			    uintptr_t caller, int result, uint64_t since)
{
	struct guard guard;
	struct record wait;

	if (result == EBUSY && !way_hides_caller(caller) && guard_enter_with_slot(&guard)) {
		weft_wait_announce(guard.slot, &wait, mutex, caller);
		since = wait.time;
		result = try_first(mutex);
		if (result == EBUSY)
			weft_wait_begin(guard.slot, &wait, mutex_kind(mutex), mutex_owner(mutex));
		guard_leave(&guard);

		if (result == EBUSY) {
			result = block(mutex, deadline);
			if (guard_enter_with_slot(&guard)) {
				since = weft_wait_end(guard.slot, &wait, result);
				guard_leave(&guard);
			}
		}
		waiters_leave(mutex);
	} else if (result == EBUSY) {
		result = block(mutex, deadline);
		since = hold_time(waiters_look(mutex), mutex);
	}
	if (was_taken(result))
		hold_begin(mutex, caller, since);
	return result;
}

static NOINLINE int acquire(pthread_mutex_t *mutex, const struct deadline *deadline,
			    uintptr_t caller)
{
	if (!way_traces_locks())
		return block(mutex, deadline);

	/* Before the lock is ours, so that reading the clock keeps nobody waiting. */
	uint64_t since = hold_time(waiters_look(mutex), mutex);

	return contend(mutex, deadline, caller, try_first(mutex), since);
}

static NOINLINE int acquire_between_events(pthread_mutex_t *mutex, uintptr_t caller)
{
	classic_emit(lock_req, mutex, caller);

	int result = acquire(mutex, NULL, caller);

	classic_emit(lock_acq, mutex, result, caller);
	return result;
}

WEFT_EXPORT int pthread_mutex_lock(pthread_mutex_t *mutex)
{
	if (classic_is_on(lock_req) || classic_is_on(lock_acq))
		return acquire_between_events(mutex, CALLER());
	if (caa_likely(!way_traces_locks() && real.pthread_mutex_lock))
		return real.pthread_mutex_lock(mutex);
	if (caa_unlikely(!thread_has_slot() || waiters_possible(waiters_look(mutex)) ||
			 !mutex_take_inline(mutex, weft_thread.slot->tid)))
		return acquire(mutex, NULL, CALLER());
	holds_push(weft_thread.slot, mutex, CALLER(), 0);
	return 0;
}

WEFT_EXPORT int pthread_mutex_timedlock(pthread_mutex_t *mutex, const struct timespec *time)
{
	return acquire(mutex, &(struct deadline){ CLOCK_REALTIME, time }, CALLER());
}

WEFT_EXPORT int pthread_mutex_clocklock(pthread_mutex_t *mutex, clockid_t clock,
					const struct timespec *time)
{
	/* Any other clock is an error, even if the mutex is free. */
	if (clock != CLOCK_REALTIME && clock != CLOCK_MONOTONIC)
		return REAL(pthread_mutex_clocklock)(mutex, clock, time);
	return acquire(mutex, &(struct deadline){ clock, time }, CALLER());
}

WEFT_EXPORT int pthread_mutex_trylock(pthread_mutex_t *mutex)
{
	bool traced = way_traces_locks();
	uint64_t since = traced ? hold_time(waiters_look(mutex), mutex) : 0;
	int result = REAL(pthread_mutex_trylock)(mutex);

	if (traced && was_taken(result))
		hold_begin(mutex, CALLER(), since);
	classic_emit(trylock, mutex, result, CALLER());
	return result;
}

/* Somebody began to wait during an unlock that had seen nobody. */
static NOINLINE int hand_off_late(const void *mutex, uintptr_t taken_by, uint64_t look,
				  uintptr_t caller)
{
	struct release release = { .hold = { (uintptr_t)mutex, taken_by, 0 }, .look = look };
	struct guard guard;

	if (waiters_arrived(look, waiters_look(mutex)) && guard_enter_with_slot(&guard)) {
		weft_handoff(guard.slot, &release, caller);
		guard_leave(&guard);
	}
	return 0;
}

static NOINLINE int release_slowly(pthread_mutex_t *mutex, uintptr_t caller)
{
	struct release release = hold_end(mutex);
	struct guard guard;
	int result;

	if (!way_traces_locks() || mutex_is_nested(mutex)) {
		result = REAL(pthread_mutex_unlock)(mutex);
	} else if (waiters_present(release.look, mutex) && guard_enter_with_slot(&guard)) {
		release.time = process_now();
		result = REAL(pthread_mutex_unlock)(mutex);
		if (result == 0)
			weft_handoff(guard.slot, &release, caller);
		guard_leave(&guard);
	} else {
		result = REAL(pthread_mutex_unlock)(mutex);
		if (result == 0)
			hand_off_late(mutex, release.hold.caller, release.look, caller);
	}
	classic_emit(unlock, mutex, result, caller);
	return result;
}

static WAY_APART int release_quickly(pthread_mutex_t *mutex, uintptr_t caller)
{
	if (caa_unlikely(!thread_has_slot() || !real.pthread_mutex_unlock))
		return release_slowly(mutex, caller);

	struct arena_thread *slot = weft_thread.slot;
	struct arena_hold *hold = holds_latest(slot);
	uintptr_t taken_by = hold->caller;
	uint64_t look = waiters_look(mutex);

	if (caa_unlikely(hold->lock != (uintptr_t)mutex || waiters_possible(look)))
		return release_slowly(mutex, caller);
	holds_pop(slot, hold);

	int result = real.pthread_mutex_unlock(mutex);

	if (caa_unlikely(waiters_look(mutex) != look) && result == 0)
		return hand_off_late(mutex, taken_by, look, caller);
	return result;
}

WEFT_EXPORT int pthread_mutex_unlock(pthread_mutex_t *mutex)
{
	if (classic_is_on(unlock))
		return release_slowly(mutex, CALLER());
	/* A hold that began in a session has to leave the list even if that session has stopped. */
	if (caa_likely(!way_traces_locks() && real.pthread_mutex_unlock &&
		       !(weft_thread.slot && weft_thread.slot->hold_count)))
		return real.pthread_mutex_unlock(mutex);
	return release_quickly(mutex, CALLER());
}
