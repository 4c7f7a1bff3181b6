/* In each case, a holder does one known thing while other threads are asleep on its lock. */
#define _GNU_SOURCE
#include "burn.h"
#include "cases.h"

static pthread_mutex_t sleep_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t pipe_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t outer_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t inner_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t work_lock = PTHREAD_MUTEX_INITIALIZER;

static pthread_t add_waiter(pthread_mutex_t *mutex, int count)
{
	pthread_t thread = start(take_briefly, mutex);

	await_sleepers(mutex, count);
	return thread;
}

static NOINLINE void crunch(int ms)
{
	BURN(ms);
}

static NOINLINE void nap(int ms)
{
	sleep_ms(ms);
	KEEP_FRAME();
}

static void sleeps(void)
{
	pthread_mutex_lock(&sleep_lock);

	pthread_t waiter = add_waiter(&sleep_lock, 1);

	nap(200);
	pthread_mutex_unlock(&sleep_lock);
	join(waiter);
}

static void *write_late(void *descriptor)
{
	sleep_ms(200);
	CHECK(write(*(int *)descriptor, "", 1) == 1);
	return NULL;
}

static void reads(void)
{
	int ends[2];
	char byte;

	CHECK(pipe(ends) == 0);
	pthread_mutex_lock(&pipe_lock);

	pthread_t waiter = add_waiter(&pipe_lock, 1);
	pthread_t writer = start(write_late, &ends[1]);

	CHECK(read(ends[0], &byte, 1) == 1); /* reads */
	pthread_mutex_unlock(&pipe_lock);
	join(waiter);
	join(writer);
}

static void *hold_outer(void *unused)
{
	pthread_mutex_lock(&outer_lock);
	take_briefly(&inner_lock);
	pthread_mutex_unlock(&outer_lock);
	return unused;
}

static void nests(void)
{
	pthread_mutex_lock(&inner_lock);

	pthread_t holder = start(hold_outer, NULL);

	await_sleepers(&inner_lock, 1);

	pthread_t waiter = add_waiter(&outer_lock, 1);

	nap(200);
	pthread_mutex_unlock(&inner_lock);
	join(holder);
	join(waiter);
}

/* One thread waits for 100 ms of work, and then three wait for 100 ms of sleep. */
static void queues(void)
{
	pthread_t waiters[3];

	pthread_mutex_lock(&queue_lock);
	waiters[0] = add_waiter(&queue_lock, 1);
	crunch(100);
	waiters[1] = add_waiter(&queue_lock, 2);
	waiters[2] = add_waiter(&queue_lock, 3);
	nap(100);
	pthread_mutex_unlock(&queue_lock);
	for (size_t i = 0; i < LENGTH(waiters); i++)
		join(waiters[i]);
}

/* It only works under the lock. Between holds it sleeps where no wrapper sees it. */
static void works(void)
{
	for (int round = 0; round < 6; round++) {
		pthread_mutex_lock(&work_lock);

		pthread_t waiter = add_waiter(&work_lock, 1);

		crunch(50);
		pthread_mutex_unlock(&work_lock);
		syscall(SYS_nanosleep, &(struct timespec){ .tv_nsec = 40000000 }, NULL);
		join(waiter);
	}
}

int main(int argc, char **argv)
{
	const struct test_case cases[] = { CASE(sleeps), CASE(reads), CASE(nests), CASE(queues),
					   CASE(works) };

	(void)argc;
	return run_cases(cases, LENGTH(cases), argv);
}
