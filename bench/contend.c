/*
 * Usage: contend STEPS COUNT. Two threads take one mutex COUNT times between them, and work for
 * STEPS inside it. Prints the acquisitions per microsecond.
 *
 * Without arguments, prints the steps that take 100 ns.
 */
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>

#include "bench/workload.h"

enum {
	WORK_NS = 100,
	CALIBRATION_STEPS = 1000000,
	CALIBRATION_ROUNDS = 20,
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t start;
static long steps;
static long acquisitions;
static long left;

/* Each step needs the one before, so a short run costs as much per step as a long one. */
static __attribute__((noinline)) void work(long count)
{
	unsigned long value = 3;

	while (count--) {
		value *= value;
		__asm__ volatile("" : "+r"(value));
	}
}

static long calibrate(void)
{
	long long best_ns = LLONG_MAX;

	for (int i = 0; i < CALIBRATION_ROUNDS; i++) {
		long long began_ns = clock_ns(CLOCK_MONOTONIC);

		work(CALIBRATION_STEPS);

		long long took_ns = clock_ns(CLOCK_MONOTONIC) - began_ns;

		if (took_ns < best_ns)
			best_ns = took_ns;
	}
	return WORK_NS * CALIBRATION_STEPS / best_ns;
}

/* The count is shared, so that neither thread is left to finish alone. */
static void *contend(void *unused)
{
	pthread_barrier_wait(&start);
	for (bool more = true; more;) {
		pthread_mutex_lock(&mutex);
		work(steps);
		more = --left > 0;
		pthread_mutex_unlock(&mutex);
	}
	return unused;
}

static double acquisitions_per_us(void)
{
	left = acquisitions;

	pthread_t other = thread_start(contend);
	long long began_ns = clock_ns(CLOCK_MONOTONIC);

	contend(NULL);
	pthread_join(other, NULL);
	return 1000.0 * acquisitions / (clock_ns(CLOCK_MONOTONIC) - began_ns);
}

int main(int argc, char **argv)
{
	if (argc == 1) {
		printf("%ld\n", calibrate());
		return 0;
	}
	if (argc != 3)
		errx(2, "usage: contend [STEPS COUNT]");
	steps = number_parse(argv[1]);
	acquisitions = number_parse(argv[2]);
	pthread_barrier_init(&start, NULL, 2);
	take_turns(acquisitions_per_us);
	return 0;
}
