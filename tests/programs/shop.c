/*
 * Usage: shop REQUESTS HOLD_MS PAUSE_MS KIB
 *
 * For each request, write_log() holds log_lock for HOLD_MS while read_log() waits for it. It then
 * allocates and frees KIB in one block, computes a little, and pauses.
 */
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "script.h"

static pthread_mutex_t log_lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t is_held, is_coming, is_done;
static long requests;
static void *volatile block;

__attribute__((noinline)) static void write_log(long hold_ms)
{
	pthread_mutex_lock(&log_lock);
	sem_post(&is_held);
	sem_wait(&is_coming);
	await_waiter(&log_lock);
	usleep(hold_ms * 1000);
	pthread_mutex_unlock(&log_lock);
	sem_wait(&is_done);
}

static void *read_log(void *unused)
{
	for (long i = 0; i < requests; i++) {
		sem_wait(&is_held);
		sem_post(&is_coming);
		pthread_mutex_lock(&log_lock);
		pthread_mutex_unlock(&log_lock);
		sem_post(&is_done);
	}
	return unused;
}

static long long cpu_ns(void)
{
	struct timespec time;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return time.tv_sec * 1000000000LL + time.tv_nsec;
}

__attribute__((noinline)) static void render(long kib)
{
	block = malloc(kib << 10);
	free(block);
	for (long long end = cpu_ns() + 2000000; cpu_ns() < end;)
		;
}

int main(int argc, char **argv)
{
	pthread_t reader;

	if (argc != 5)
		return 2;
	requests = atol(argv[1]);
	sem_init(&is_held, 0, 0);
	sem_init(&is_coming, 0, 0);
	sem_init(&is_done, 0, 0);
	pthread_create(&reader, NULL, read_log, NULL);
	for (long i = 0; i < requests; i++) {
		write_log(atol(argv[2]));
		render(atol(argv[4]));
		usleep(atol(argv[3]) * 1000);
	}
	return pthread_join(reader, NULL);
}
