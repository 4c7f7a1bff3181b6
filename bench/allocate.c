/*
 * Usage: allocate THREADS STACKS COUNT. Each thread allocates and frees COUNT blocks, 15 frames
 * deep. Prints the nanoseconds that a pair took, less those of building its stack.
 */
#include <stdbool.h>

#include "bench/stacks.h"
#include "bench/workload.h"

#define THREADS_MAX 8

/* Four frames are not links: the two that start a thread, repeat() and leaf(). */
#define LINKS (DEPTH - 4)

static long threads;
static long stacks;
static long count;
static long pairs_per_leaf;

static NOINLINE void leaf(void)
{
	for (long i = 0; i < pairs_per_leaf; i++) {
		/* This is volatile, or the compiler removes the pair. */
		void *volatile block = malloc(64);

		free(block);
	}
}

static void *repeat(void *unused)
{
	/* One stack is built once, so that only the pairs are timed. */
	for (long i = 0; i < (stacks > 1 ? count : 1); i++)
		descend(paths[i % stacks], LINKS);
	return unused;
}

static long long time_ns(bool allocating)
{
	long long began_ns = clock_ns(CLOCK_MONOTONIC);
	pthread_t started[THREADS_MAX];

	pairs_per_leaf = !allocating ? 0 : stacks > 1 ? 1 : count;
	for (long i = 0; i < threads; i++)
		started[i] = thread_start(repeat);
	for (long i = 0; i < threads; i++)
		pthread_join(started[i], NULL);
	return clock_ns(CLOCK_MONOTONIC) - began_ns;
}

static double time_each_ns(void)
{
	long long building_ns = time_ns(false);

	return (double)(time_ns(true) - building_ns) / (double)count;
}

int main(int argc, char **argv)
{
	if (argc != 4 || number_parse(argv[1]) > THREADS_MAX || number_parse(argv[2]) > STACKS)
		errx(2, "usage: allocate THREADS STACKS COUNT");
	threads = number_parse(argv[1]);
	stacks = number_parse(argv[2]);
	count = number_parse(argv[3]);
	choose_paths();
	if (threads == 1)
		keep_to_first_cpu();
	take_turns(time_each_ns);
	return 0;
}
