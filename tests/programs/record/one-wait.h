/* Contention whose amount a test knows in advance. */
#pragma once

#include <pthread.h>
#include <unistd.h>

static pthread_mutex_t the_lock = PTHREAD_MUTEX_INITIALIZER;

static void *take_lock(void *unused)
{
	pthread_mutex_lock(&the_lock);
	pthread_mutex_unlock(&the_lock);
	return unused;
}

/* Lets go only once a second thread has found the lock taken, which glibc marks with a 2. */
static inline void wait_once(void)
{
	pthread_t thread;

	pthread_mutex_lock(&the_lock);
	pthread_create(&thread, NULL, take_lock, NULL);
	while (__atomic_load_n(&the_lock.__data.__lock, __ATOMIC_RELAXED) != 2)
		usleep(100);
	pthread_mutex_unlock(&the_lock);
	pthread_join(thread, NULL);
}
