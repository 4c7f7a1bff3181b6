/* Twenty threads hold a lock for an instant. Another keeps them all waiting 10 ms, twenty times. */
#define _GNU_SOURCE
#include <stdatomic.h>

#include "cases.h"

#define QUICK_THREADS 20
#define ROUNDS 20

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool done;

static NOINLINE void hold_long(void)
{
	pthread_mutex_lock(&table_lock); /* slow */
	await_sleepers(&table_lock, QUICK_THREADS);
	sleep_ms(10);
	pthread_mutex_unlock(&table_lock);
}

static NOINLINE void hold_briefly(void)
{
	pthread_mutex_lock(&table_lock); /* quick */
	pthread_mutex_unlock(&table_lock);
}

static void *quick(void *unused)
{
	(void)unused;
	while (!done) {
		hold_briefly();
		usleep(200);
	}
	return NULL;
}

int main(void)
{
	pthread_t threads[QUICK_THREADS];

	for (int i = 0; i < QUICK_THREADS; i++)
		threads[i] = start(quick, NULL);
	pass_gate();
	for (int round = 0; round < ROUNDS; round++) {
		hold_long();
		usleep(1000);
	}
	done = 1;
	for (int i = 0; i < QUICK_THREADS; i++)
		join(threads[i]);
	return 0;
}
