/* Cases for the HTML report. */
#define _GNU_SOURCE
#include <poll.h>
#include <semaphore.h>
#include <signal.h>

#include "burn.h"
#include "cases.h"

#define TREE_DEPTH 14
#define WELL_DEPTH 50
#define CROWD 1020
#define CROWD_ROUNDS 13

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
	BURN(300);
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

static NOINLINE void descend(int depth)
{
	if (depth)
		descend(depth - 1);
	else
		leak();
	KEEP_FRAME();
}

/* Allocates at the bottom of a stack that is taller than a window. */
static void well(void)
{
	descend(WELL_DEPTH);
}

static pthread_mutex_t baton = PTHREAD_MUTEX_INITIALIZER;

static NOINLINE void run_leg(void)
{
	pthread_mutex_lock(&baton);
	sleep_ms(2 * HOLD_MS);
	pthread_mutex_unlock(&baton);
	KEEP_FRAME();
}

static void *second(void *unused)
{
	name_thread("second");
	run_leg();
	return unused;
}

static void *third(void *unused)
{
	name_thread("third");
	run_leg();
	return unused;
}

static void *anchor(void *unused)
{
	name_thread("anchor");
	take_briefly(&baton);
	return unused;
}

/*
 * The kernel wakes the waiters in order, so the anchor waits for three holders. Two of them hold
 * the lock in one function, which they reach by different stacks, and had waited for it themselves.
 */
static NOINLINE void relay(void)
{
	void *(*const runners[])(void *) = { second, third, anchor };
	pthread_t threads[LENGTH(runners)];

	name_thread("first");
	pthread_mutex_lock(&baton);
	for (int i = 0; i < (int)LENGTH(runners); i++) {
		threads[i] = start(runners[i], NULL);
		await_sleepers(&baton, i + 1);
	}
	sleep_ms(2);
	pthread_mutex_unlock(&baton);
	for (size_t i = 0; i < LENGTH(runners); i++)
		join(threads[i]);
}

static pthread_mutex_t alarm_clock = PTHREAD_MUTEX_INITIALIZER;
static volatile sig_atomic_t is_dozing, may_wake;

static void doze(int number)
{
	is_dozing = number;
	while (!may_wake)
		poll(NULL, 0, 1);
}

/* The waiter is kept in a signal handler, for twice as long as the lock was held. */
static NOINLINE void oversleep(void)
{
	struct timespec began = in_ms(CLOCK_MONOTONIC, 0);

	CHECK(signal(SIGUSR1, doze) != SIG_ERR);
	pthread_mutex_lock(&alarm_clock);

	pthread_t waiter = start_blocked(take_briefly, &alarm_clock);

	CHECK(pthread_kill(waiter, SIGUSR1) == 0);
	while (!is_dozing)
		usleep(100);
	pthread_mutex_unlock(&alarm_clock);

	struct timespec now = in_ms(CLOCK_MONOTONIC, 0);

	sleep_ms(
		(int)(2000 * (now.tv_sec - began.tv_sec) + (now.tv_nsec - began.tv_nsec) / 500000));
	may_wake = 1;
	join(waiter);
}

/* Runs the relay in a child process. */
static void child(void)
{
	pid_t pid = fork();

	if (pid == 0) {
		relay();
		exit(0);
	}
	reap(pid);
}

static void *time_out(void *semaphore)
{
	name_thread("crowd");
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
	for (int i = 0; i < CROWD; i++) {
		threads[i] = start(time_out, &never);
		/* This waiter's lane is far from its holder's. */
		if (i == CROWD / 2)
			keep_zebra();
	}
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
	const struct test_case cases[] = {
		CASE(overview),  CASE(tree),
		CASE(well),      CASE(relay),
		CASE(oversleep), CASE(child),
		CASE(crowd),     { "odd_names", a_function_that_is_renamed_afterwards }
	};

	(void)argc;
	return run_cases(cases, LENGTH(cases), argv);
}
