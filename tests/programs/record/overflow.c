/*
 * Usage: overflow ring|stacks|threads|launches
 * Asks more of one of the arena's tables than it can hold while nothing is taken out of it.
 */
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define RING_WAITS 400000
#define STACKS 20000
#define STACK_DEPTH 100
#define THREADS 4200
#define THREAD_STACK_SIZE (64 << 10)
#define LAUNCHES 1000

static pthread_mutex_t the_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t all_started;
static volatile int turns[2];

/* The lock is never free, and the deadline has passed. */
static void time_out(void)
{
	pthread_mutex_timedlock(&the_lock, &(struct timespec){ .tv_sec = -1 });
}

static void descend(unsigned path, int depth);

__attribute__((noinline)) static void turn_left(unsigned path, int depth)
{
	descend(path, depth);
	turns[0]++;
}

__attribute__((noinline)) static void turn_right(unsigned path, int depth)
{
	descend(path, depth);
	turns[1]++;
}

/* Each path is a different stack. */
static void descend(unsigned path, int depth)
{
	if (depth == 0)
		time_out();
	else if (path % 2)
		turn_left(path / 2, depth - 1);
	else
		turn_right(path / 2, depth - 1);
}

static void *wait_and_stay(void *unused)
{
	time_out();
	pthread_barrier_wait(&all_started);
	return unused;
}

static int start_threads(void)
{
	static pthread_t threads[THREADS];
	pthread_attr_t small;

	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, THREAD_STACK_SIZE);
	pthread_barrier_init(&all_started, NULL, THREADS);
	for (int i = 0; i < THREADS; i++) {
		if (pthread_create(&threads[i], &small, wait_and_stay, NULL) != 0)
			return fputs("cannot start enough threads\n", stderr), 1;
	}
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	return 0;
}

int main(int argc, char **argv)
{
	const char *table = argc == 2 ? argv[1] : "";

	pthread_mutex_lock(&the_lock);
	if (strcmp(table, "ring") == 0) {
		for (int i = 0; i < RING_WAITS; i++)
			time_out();
	} else if (strcmp(table, "stacks") == 0) {
		for (unsigned i = 0; i < STACKS; i++)
			descend(i, STACK_DEPTH);
	} else if (strcmp(table, "launches") == 0) {
		for (int i = 0; i < LAUNCHES; i++)
			execl("./absent", "absent", NULL);
	} else {
		return strcmp(table, "threads") == 0 ? start_threads() : 2;
	}
	return 0;
}
