/* Built twice, with HOLDER as two names of one length: the same code at the same offsets. */
#include "script.h"

#ifndef HOLDER
#define HOLDER holder
#endif

static NOINLINE void HOLDER(pthread_mutex_t *mutex)
{
	pthread_mutex_lock(mutex);

	pthread_t waiter = keep_waiting(mutex, 30);

	pthread_mutex_unlock(mutex);
	join(waiter);
}

void enter(pthread_mutex_t *mutex)
{
	HOLDER(mutex);
	KEEP_FRAME();
}
