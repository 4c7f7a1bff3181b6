/* The semaphore wrappers. These calls report errors in errno, and must keep it on success. */
#include "runtime/locks/tally.h"
#include "wrappers/backend.h"
#include "wrappers/glibc/real.h"
#include "wrappers/glibc/waitable.h"
#include "wrappers/locks/idle-wait.h"

static bool try(void *semaphore)
{
	int saved_errno = errno;
	bool taken = REAL(sem_trywait)(semaphore) == 0;

	errno = saved_errno;
	return taken;
}

static int block(sem_t *semaphore, const struct deadline *deadline)
{
	if (deadline)
		return REAL(sem_clockwait)(semaphore, deadline->clock, deadline->time);
	return REAL(sem_wait)(semaphore);
}

static int take(sem_t *semaphore, const struct deadline *deadline, uintptr_t caller)
{
	if (try(semaphore))
		return 0;

	IDLE_WAIT(idle, semaphore, LOCK_SEMAPHORE,
		  (deadline ? LOCK_TIMED : 0) | idle_wait_sharing(semaphore_is_shared(semaphore)));

	if (!idle_wait_begin(&idle, try, 0, caller))
		return 0;

	int result = block(semaphore, deadline);

	idle.status = result == 0 ? 0 : errno;
	return result;
}

WEFT_EXPORT int sem_wait(sem_t *semaphore)
{
	if (!backend_traces_locks())
		return REAL(sem_wait)(semaphore);
	/* sem_wait() is a cancellation point even if it does not block. */
	pthread_testcancel();
	return take(semaphore, NULL, CALLER());
}

WEFT_EXPORT int sem_timedwait(sem_t *semaphore, const struct timespec *time)
{
	struct deadline deadline = { CLOCK_REALTIME, time };

	if (!backend_traces_locks() || !deadline_is_valid(&deadline))
		return REAL(sem_timedwait)(semaphore, time);
	pthread_testcancel();
	return take(semaphore, &deadline, CALLER());
}

/* In glibc, this one is a cancellation point only if it blocks. */
WEFT_EXPORT int sem_clockwait(sem_t *semaphore, clockid_t clock, const struct timespec *time)
{
	struct deadline deadline = { clock, time };

	if (!backend_traces_locks() || !deadline_is_valid(&deadline))
		return REAL(sem_clockwait)(semaphore, clock, time);
	return take(semaphore, &deadline, CALLER());
}

WEFT_EXPORT int sem_trywait(sem_t *semaphore)
{
	struct lock_identity identity = { (uintptr_t)semaphore, .kind = LOCK_SEMAPHORE };
	int result = REAL(sem_trywait)(semaphore);
	struct guard guard;

	if (result != 0 && backend_traces_locks() && guard_enter_with_slot(&guard)) {
		weft_tally_failed_try(guard.slot, identity, CALLER());
		guard_leave(&guard);
	}
	return result;
}

static int post(void *semaphore)
{
	return REAL(sem_post)(semaphore);
}

WEFT_EXPORT int sem_post(sem_t *semaphore)
{
	unsigned sharing = idle_wait_sharing(semaphore_is_shared(semaphore));

	return idle_wait_wake(semaphore, LOCK_SEMAPHORE, sharing,
			      sharing && semaphore_has_waiters(semaphore), post, CALLER());
}
