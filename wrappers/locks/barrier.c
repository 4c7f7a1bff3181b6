/* The barrier wrapper needs no hand-off, because the analysis sees which thread arrived last. */
#include "wrappers/backend.h"
#include "wrappers/glibc/real.h"
#include "wrappers/glibc/waitable.h"
#include "wrappers/locks/idle-wait.h"

WEFT_EXPORT int pthread_barrier_wait(pthread_barrier_t *barrier)
{
	IDLE_WAIT(idle, barrier, LOCK_BARRIER, idle_wait_sharing(barrier_is_shared(barrier)));

	idle_wait_begin(&idle, NULL, 0, CALLER());

	int result = REAL(pthread_barrier_wait)(barrier);

	idle.status = 0;
	return result;
}
