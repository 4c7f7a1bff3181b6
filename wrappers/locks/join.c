/* The wrappers of the calls that wait for a thread to end. */
#include "wrappers/glibc/real.h"
#include "wrappers/locks/idle-wait.h"

int join_thread(pthread_t thread, void **outcome, const struct deadline *deadline, uintptr_t caller)
{
	IDLE_WAIT(idle, thread, LOCK_JOIN, deadline ? LOCK_TIMED : 0);

	/* A join returns an error for a null thread, but looking up its tid would crash. */
	int32_t tid = thread ? thread_id_of(thread) : 0;

	if (tid > 0)
		idle_wait_begin(&idle, NULL, tid, caller);
	if (deadline)
		idle.status = REAL(pthread_clockjoin_np)(thread, outcome, deadline->clock,
							 deadline->time);
	else
		idle.status = REAL(pthread_join)(thread, outcome);
	return idle.status;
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
