/* Waiting for other threads: at a barrier, or for one to end. */
#include "wrappers/glibc/real.h"
#include "wrappers/locks/idle-wait.h"
#include "wrappers/locks/primitives.h"

/* Whoever comes last ends the others' waits, and the analysis can see who that was. */
WEFT_EXPORT int pthread_barrier_wait(pthread_barrier_t *barrier)
{
	IDLE_WAIT(idle_wait, barrier, LOCK_BARRIER, 0);

	idle_wait_begin(&idle_wait, NULL, 0, CALLER());

	int result = REAL(pthread_barrier_wait)(barrier);

	idle_wait.status = 0;
	return result;
}

int join_thread(pthread_t thread, void **outcome, const struct deadline *deadline, uintptr_t caller)
{
	IDLE_WAIT(idle_wait, thread, LOCK_JOIN, deadline ? LOCK_TIMED : 0);

	/* glibc answers a null thread with an error, where others would crash. */
	int32_t tid = thread ? thread_id_of(thread) : 0;

	if (tid > 0)
		idle_wait_begin(&idle_wait, NULL, tid, caller);
	if (deadline)
		idle_wait.status = REAL(pthread_clockjoin_np)(thread, outcome, deadline->clock,
							      deadline->time);
	else
		idle_wait.status = REAL(pthread_join)(thread, outcome);
	return idle_wait.status;
}

WEFT_EXPORT int pthread_join(pthread_t thread, void **outcome)
{
	return join_thread(thread, outcome, NULL, CALLER());
}

WEFT_EXPORT int pthread_timedjoin_np(pthread_t thread, void **outcome, const struct timespec *time)
{
	return join_thread(thread, outcome, &(struct deadline){ CLOCK_REALTIME, time }, CALLER());
}

WEFT_EXPORT int pthread_clockjoin_np(pthread_t thread, void **outcome, clockid_t clock,
				     const struct timespec *time)
{
	return join_thread(thread, outcome, &(struct deadline){ clock, time }, CALLER());
}
