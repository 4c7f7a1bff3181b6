/*
 * Usage: waits COUNT [STACKS]. Waits for a mutex exactly COUNT times, to make a trace of a known
 * length. The waits take turns among STACKS stacks, which is a power of two.
 */
#include <sched.h>
#include <semaphore.h>

#include "bench/workload.h"

/* What glibc keeps in the word of a mutex that is held and has a waiter. */
#define CONTENDED 2

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static sem_t held, passed;
static long count;
static long stacks = 1;

/* Each bit of @path that is in @bits chooses one of two calls. */
static __attribute__((noinline)) void wait_below(long path, long bits)
{
	if (!bits) {
		sem_wait(&held);
		pthread_mutex_lock(&mutex);
		pthread_mutex_unlock(&mutex);
		sem_post(&passed);
	} else if (path & 1) {
		wait_below(path / 2, bits / 2);
		__asm__ volatile("# odd");
	} else {
		wait_below(path / 2, bits / 2);
		__asm__ volatile("# even");
	}
}

static void *wait_often(void *unused)
{
	for (long i = 0; i < count; i++)
		wait_below(i, stacks - 1);
	return unused;
}

int main(int argc, char **argv)
{
	if (argc != 2 && argc != 3)
		errx(2, "usage: waits COUNT [STACKS]");
	count = number_parse(argv[1]);
	if (argc == 3)
		stacks = number_parse(argv[2]);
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
