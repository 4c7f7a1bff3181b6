/* Waits and holds for --min-wait. Each case is named by an argument. */
#define _GNU_SOURCE
#include <poll.h>
#include <semaphore.h>
#include <signal.h>

#include "cases.h"

#define ROUNDS 500
#define BRIEF_HOLDS 20000
#define LONG_HOLD_MS 250

static pthread_mutex_t busy_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t slow_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t spun_lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t is_held, is_done;
static int is_parked, may_go_on;

static KEEP void *wait_often(void *unused)
{
	name_thread("waiter");
	for (int i = 0; i < ROUNDS; i++) {
		sem_wait(&is_held);
		pthread_mutex_lock(&busy_lock);
		pthread_mutex_unlock(&busy_lock);
		sem_post(&is_done);
	}
	return unused;
}

static KEEP void hold_until_awaited(void)
{
	pthread_mutex_lock(&busy_lock);
	sem_post(&is_held);
	await_waiter(&busy_lock);
	pthread_mutex_unlock(&busy_lock);
	KEEP_FRAME();
}

/* There are exactly ROUNDS waits for busy_lock, and at least one for is_held. */
static void many_waits(void)
{
	pthread_t waiter = start(wait_often, NULL);

	await_sleepers(&is_held, 1);
	for (int i = 0; i < ROUNDS; i++) {
		hold_until_awaited();
		sem_wait(&is_done);
	}
	join(waiter);
}

static KEEP void one_long_wait(void)
{
	pthread_mutex_lock(&slow_lock);

	pthread_t waiter = keep_waiting(&slow_lock, LONG_HOLD_MS);

	pthread_mutex_unlock(&slow_lock);
	join(waiter);
}

static void park(int signal)
{
	(void)signal;
	__atomic_store_n(&is_parked, 1, __ATOMIC_SEQ_CST);
	while (!__atomic_load_n(&may_go_on, __ATOMIC_SEQ_CST))
		poll(NULL, 0, 1);
}

static KEEP void hold_briefly(void)
{
	for (int i = 0; i < BRIEF_HOLDS; i++) {
		pthread_mutex_lock(&spun_lock);
		pthread_mutex_unlock(&spun_lock);
	}
}

/* Starts a wait for spun_lock that goes on while the lock is free, as if the waiter had no CPU. */
static pthread_t start_parked_waiter(void)
{
	signal(SIGUSR1, park);
	pthread_mutex_lock(&spun_lock);

	pthread_t waiter = keep_waiting(&spun_lock, 0);

	pthread_kill(waiter, SIGUSR1);
	while (!__atomic_load_n(&is_parked, __ATOMIC_SEQ_CST))
		usleep(100);
	pthread_mutex_unlock(&spun_lock);
	return waiter;
}

static void release_waiter(pthread_t waiter)
{
	__atomic_store_n(&may_go_on, 1, __ATOMIC_SEQ_CST);
	join(waiter);
}

static void holds_in_long_wait(void)
{
	pthread_t waiter = start_parked_waiter();

	hold_briefly();
	sleep_ms(LONG_HOLD_MS);
	release_waiter(waiter);
}

static void holds_until_told(void)
{
	pthread_t waiter = start_parked_waiter();

	while (access("go", F_OK) != 0)
		hold_briefly();
	release_waiter(waiter);
}

/* It leaves a wait open, and says so. */
static KEEP void hang(void)
{
	pthread_mutex_lock(&slow_lock);
	keep_waiting(&slow_lock, LONG_HOLD_MS);
	touch("ready");
	await_file("go");
}

int main(int argc, char **argv)
{
	const struct test_case cases[] = { CASE(many_waits), CASE(one_long_wait),
					   CASE(holds_in_long_wait), CASE(holds_until_told),
					   CASE(hang) };

	(void)argc;
	sem_init(&is_held, 0, 0);
	sem_init(&is_done, 0, 0);
	return run_cases(cases, LENGTH(cases), argv);
}
