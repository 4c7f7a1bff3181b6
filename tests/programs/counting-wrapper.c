/* Another library that wraps mutexes. Prints how many it saw taken and released. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

static atomic_int taken;
static atomic_int released;

static int count(const char *name, pthread_mutex_t *mutex, atomic_int *counter)
{
	int (*next)(pthread_mutex_t *) = dlsym(RTLD_NEXT, name);
	int result = next(mutex);

	*counter += result == 0;
	return result;
}

int pthread_mutex_lock(pthread_mutex_t *mutex)
{
	return count("pthread_mutex_lock", mutex, &taken);
}

int pthread_mutex_trylock(pthread_mutex_t *mutex)
{
	return count("pthread_mutex_trylock", mutex, &taken);
}

int pthread_mutex_unlock(pthread_mutex_t *mutex)
{
	return count("pthread_mutex_unlock", mutex, &released);
}

__attribute__((destructor)) static void print_counts(void)
{
	printf("%d %d\n", taken, released);
}
