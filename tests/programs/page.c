/* Cases for the HTML report. */
#define _GNU_SOURCE
#include <semaphore.h>

#include "cases.h"

#define TREE_DEPTH 14
#define CROWD 520
#define CROWD_ROUNDS 25

static pthread_mutex_t zebra = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t aardvark = PTHREAD_MUTEX_INITIALIZER;
static void *volatile block;

static void *want_zebra(void *name)
{
	name_thread(name);
	pthread_mutex_lock(&zebra); /* wants */
	pthread_mutex_unlock(&zebra);
	return NULL;
}

static NOINLINE void keep_aardvark(void)
{
	pthread_mutex_lock(&aardvark);

	pthread_t waiter = keep_waiting(&aardvark, 5);

	pthread_mutex_unlock(&aardvark);
	join(waiter);
}

/* Both waits for the aardvark lie within the one for the zebra, which is therefore the longest. */
static NOINLINE void keep_zebra(void)
{
	name_thread("keeper");
	pthread_mutex_lock(&zebra);

	pthread_t waiter = start(want_zebra, "visitor");

	await_waiter(&zebra);
	keep_aardvark();
	keep_aardvark();
	sleep_ms(HOLD_MS);
	pthread_mutex_unlock(&zebra);
	join(waiter);
}

static NOINLINE void make_peak(void)
{
	block = malloc(8 << 20); /* peak */
	free(block);
	KEEP_FRAME();
}

static NOINLINE void leak(void)
{
	for (int i = 0; i < 3; i++)
		block = malloc(1 << 20); /* leaks */
}

static NOINLINE void burn(void)
{
	struct timespec used = { 0 };

	while (!used.tv_sec && used.tv_nsec < 300000000) {
		for (volatile int i = 0; i < 1000000; i++)
			;
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	}
}

static void overview(void)
{
	keep_zebra();
	make_peak();
	leak();
	burn();
	KEEP_FRAME();
}

static void branch(int depth);

static NOINLINE void left(int depth)
{
	branch(depth);
	KEEP_FRAME();
}

static NOINLINE void right(int depth)
{
	branch(depth);
	KEEP_FRAME();
	block = NULL;
}

static inline __attribute__((always_inline)) void branch(int depth)
{
	if (depth == 0) {
		free(block = malloc(64));
		return;
	}
	left(depth - 1);
	right(depth - 1);
}

/* Makes one allocation from each of 2^TREE_DEPTH stacks. */
static void tree(void)
{
	branch(TREE_DEPTH);
}

static void *time_out(void *semaphore)
{
	for (int i = 0; i < CROWD_ROUNDS; i++) {
		struct timespec deadline = in_ms(CLOCK_REALTIME, 1);

		CHECK(sem_timedwait(semaphore, &deadline) == -1 && errno == ETIMEDOUT);
	}
	return NULL;
}

/* Makes more threads and more waits than the timeline shows one by one. */
static void crowd(void)
{
	static sem_t never;
	pthread_t threads[CROWD];

	CHECK(sem_init(&never, 0, 0) == 0);
	for (int i = 0; i < CROWD; i++)
		threads[i] = start(time_out, &never);
	for (int i = 0; i < CROWD; i++)
		join(threads[i]);
}

static pthread_mutex_t __proto__ = PTHREAD_MUTEX_INITIALIZER;

static void *constructor(void *name)
{
	name_thread(name);
	pthread_mutex_lock(&__proto__);
	pthread_mutex_unlock(&__proto__);
	return NULL;
}

/* The test gives this function another name of the same length, in the binary. */
static NOINLINE void a_function_that_is_renamed_afterwards(void)
{
	char *names[] = { "</script>", "<!--<script>", "a\xe2\x80\xa8z", "\xff\"\\", "@SCRIPT@" };

	name_thread("__proto__");
	for (size_t i = 0; i < LENGTH(names); i++) {
		pthread_mutex_lock(&__proto__); /* </script><img src=x onerror=alert(1)> */

		pthread_t waiter = start(constructor, names[i]);

		await_waiter(&__proto__);
		sleep_ms(2);
		pthread_mutex_unlock(&__proto__);
		join(waiter);
	}
}

int main(int argc, char **argv)
{
	const struct test_case cases[] = { CASE(overview),
					   CASE(tree),
					   CASE(crowd),
					   { "odd_names", a_function_that_is_renamed_afterwards } };

	(void)argc;
	return run_cases(cases, LENGTH(cases), argv);
}
