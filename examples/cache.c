/*
 * A server with a stall in it. Three threads look keys up in a cache, each for an instant; a fourth
 * now and then sorts the whole cache without letting go of its lock.
 *
 *     cc -O2 -g -pthread cache.c -o cache && weft record -- ./cache && weft report
 */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define KEYS 50000
#define SERVERS 3
#define CLEANINGS 40

static pthread_mutex_t cache_lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned cache[KEYS];
static atomic_bool closing;
static atomic_ulong requests;

static int compare(const void *first, const void *second)
{
	unsigned a = *(const unsigned *)first;
	unsigned b = *(const unsigned *)second;

	return (a > b) - (a < b);
}

static void compact(unsigned *seed)
{
	pthread_mutex_lock(&cache_lock);
	for (int i = 0; i < KEYS; i++)
		cache[i] = rand_r(seed);
	qsort(cache, KEYS, sizeof *cache, compare);
	pthread_mutex_unlock(&cache_lock);
}

static void lookup(unsigned key)
{
	pthread_mutex_lock(&cache_lock);
	if (bsearch(&key, cache, KEYS, sizeof *cache, compare))
		cache[0] = 0;
	pthread_mutex_unlock(&cache_lock);
}

static void *serve(void *unused)
{
	(void)unused;
	while (!closing) {
		lookup(requests++);
		usleep(100);
	}
	return NULL;
}

static void *janitor(void *unused)
{
	unsigned seed = 1;

	(void)unused;
	for (int i = 0; i < CLEANINGS; i++) {
		usleep(10000);
		compact(&seed);
	}
	closing = 1;
	return NULL;
}

int main(void)
{
	pthread_t threads[SERVERS + 1];

	for (int i = 0; i <= SERVERS; i++)
		pthread_create(&threads[i], NULL, i < SERVERS ? serve : janitor, NULL);
	for (int i = 0; i <= SERVERS; i++)
		pthread_join(threads[i], NULL);
	printf("served %lu requests\n", requests);
	return 0;
}
