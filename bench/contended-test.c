/*
 * Usage: contended-test THREADS ROUNDS HOLD
 *
 * Stands for one test of a suite. Each thread computes for HOLD thousand steps under a lock, and
 * then for 200 thousand without it. The work is fixed, so a busy machine makes it take longer.
 */
#include "workload.h"

#define THREADS_MAX 16
#define STEPS_BETWEEN 200000

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static long rounds, hold_steps;

static void compute(long steps)
{
	unsigned long state = 1;

	for (long i = 0; i < steps; i++) {
		state = state * 6364136223846793005 + 1;
		__asm__ volatile("" : "+r"(state));
	}
}

static void *update_table(void *unused)
{
	for (long i = 0; i < rounds; i++) {
		pthread_mutex_lock(&table_lock);
		compute(hold_steps);
		pthread_mutex_unlock(&table_lock);
		compute(STEPS_BETWEEN);
	}
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t threads[THREADS_MAX];

	if (argc != 4 || number_parse(argv[1]) > THREADS_MAX)
		errx(2, "usage: contended-test THREADS ROUNDS HOLD");

	long count = number_parse(argv[1]);

	rounds = number_parse(argv[2]);
	hold_steps = 1000 * number_parse(argv[3]);
	for (long i = 0; i < count; i++)
		threads[i] = thread_start(update_table);
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
