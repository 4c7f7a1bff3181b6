/* Usage: waits COUNT. Waits for a mutex exactly COUNT times, to make a trace of a known length. */
#include <sched.h>
#include <semaphore.h>

#include "bench/workload.h"

/* What glibc keeps in the word of a mutex that is held and has a waiter. */
#define CONTENDED 2

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static sem_t held, passed;
static long count;

static void *wait_often(void *unused)
{
	for (long i = 0; i < count; i++) {
		sem_wait(&held);
		pthread_mutex_lock(&mutex);
		pthread_mutex_unlock(&mutex);
		sem_post(&passed);
	}
	return unused;
}

int main(int argc, char **argv)
{
	if (argc != 2)
		errx(2, "usage: waits COUNT");
	count = number_parse(argv[1]);
	sem_init(&held, 0, 0);
	sem_init(&passed, 0, 0);

	pthread_t waiter = thread_start(wait_often);

	for (long i = 0; i < count; i++) {
		pthread_mutex_lock(&mutex);
		sem_post(&held);
		while (__atomic_load_n(&mutex.__data.__lock, __ATOMIC_RELAXED) != CONTENDED)
			sched_yield();
		pthread_mutex_unlock(&mutex);
		sem_wait(&passed);
	}
	pthread_join(waiter, NULL);
	return 0;
}
