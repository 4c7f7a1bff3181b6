/* Locks in variables, arrays, the heap and the stack. Each call of contend() makes one wait. */
#define _GNU_SOURCE
#include "cases.h"

#define STRIPES 1024

struct shard {
	long hits;
	pthread_mutex_t lock;
};

pthread_mutex_t plain; /* defines plain */
static struct shard cache;
static struct {
	int port;
	struct shard sessions;
} server;
static pthread_mutex_t stripes[8], grid[3][4];
static struct shard shards[4];
static struct {
	pthread_mutex_t head, tail;
} queue;

static NOINLINE void contend(pthread_mutex_t *lock)
{
	pthread_mutex_lock(lock);

	pthread_t waiter = keep_waiting(lock, 0);

	pthread_mutex_unlock(lock);
	join(waiter);
}

static void variables(void)
{
	/* A variable's name counts for more than the place where it is initialized. */
	CHECK(pthread_mutex_init(&cache.lock, NULL) == 0);
	contend(&plain);
	contend(&cache.lock);
	contend(&server.sessions.lock);
	contend(&queue.head);
	contend(&queue.tail);
}

static void elements(void)
{
	contend(&stripes[3]);
	contend(&grid[1][2]);
	contend(&shards[2].lock);
}

static void arrays(void)
{
	for (size_t i = 0; i < LENGTH(stripes); i++)
		contend(&stripes[i]);
	for (size_t i = 0; i < LENGTH(shards); i++)
		contend(&shards[i].lock);
}

static NOINLINE struct shard *make_table(int size)
{
	struct shard *table = calloc(size, sizeof *table);

	for (int i = 0; i < size; i++)
		CHECK(pthread_mutex_init(&table[i].lock, NULL) == 0); /* makes table */
	return table;
}

static void striped(void)
{
	struct shard *table = make_table(STRIPES);

	for (int i = 0; i < STRIPES; i++)
		contend(&table[i].lock);
	free(table);
}

static void never_initialized(void)
{
	struct shard *shard = calloc(1, sizeof *shard);

	contend(&shard->lock);
	contend(&shard->lock);
	free(shard);
}

static void reinitialized(void)
{
	struct shard *shard = make_table(1);

	contend(&shard->lock);
	CHECK(pthread_mutex_destroy(&shard->lock) == 0);
	CHECK(pthread_mutex_init(&shard->lock, NULL) == 0); /* initializes again */
	contend(&shard->lock);
	contend(&shard->lock);
	CHECK(pthread_mutex_destroy(&shard->lock) == 0);
	shard->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	for (int i = 0; i < 3; i++)
		contend(&shard->lock);
	free(shard);
}

static NOINLINE void use_local_lock(void)
{
	pthread_mutex_t on_stack;

	CHECK(pthread_mutex_init(&on_stack, NULL) == 0);
	contend(&on_stack);
	CHECK(pthread_mutex_destroy(&on_stack) == 0);
}

static void short_lived(void)
{
	/* A loop that is unrolled makes its call from several places, and each gets a row. */
#pragma GCC unroll 1
	for (int i = 0; i < 50; i++)
		use_local_lock();
}

int main(int argc, char **argv)
{
	const struct test_case cases[] = {
		CASE(variables),         CASE(elements),      CASE(arrays),      CASE(striped),
		CASE(never_initialized), CASE(reinitialized), CASE(short_lived),
	};

	(void)argc;
	return run_cases(cases, LENGTH(cases), argv);
}
