/* Waits that are not contention. A case ends the wait of a wait_* thread. */
#define _GNU_SOURCE
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <threads.h>

#include "cases.h"

#define WORKERS 4

static sem_t tokens;
static pthread_mutex_t lock = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static atomic_bool ready;

static void *wait_token(void *semaphore)
{
	CHECK(sem_wait(semaphore) == 0);
	return NULL;
}

static void post(void)
{
	pthread_t waiter = start_blocked(wait_token, &tokens);

	CHECK(sem_post(&tokens) == 0);
	join(waiter);
}

static void plenty(void)
{
	for (int i = 0; i < 100; i++)
		CHECK(sem_post(&tokens) == 0 && sem_wait(&tokens) == 0);
}

static void unlock(void *mutex)
{
	CHECK(pthread_mutex_unlock(mutex) == 0);
}

/* The mutex checks errors, so the clean-up fails unless a cancelled wait has retaken it. */
static void *wait_change(void *condition)
{
	CHECK(pthread_mutex_lock(&lock) == 0);
	pthread_cleanup_push(unlock, &lock);
	while (!ready)
		CHECK(pthread_cond_wait(condition, &lock) == 0);
	pthread_cleanup_pop(1);
	return NULL;
}

static void signal_one(void)
{
	pthread_t waiter = start_blocked(wait_change, &changed);

	ready = 1;
	CHECK(pthread_cond_signal(&changed) == 0);
	join(waiter);
}

/* The workers start one by one, so that they never meet at the mutex. */
static void start_pool(pthread_t *workers)
{
	for (int i = 0; i < WORKERS; i++) {
		workers[i] = start(wait_change, &changed);
		await_sleepers(&changed, i + 1);
	}
	sleep_ms(HOLD_MS);
}

static void broadcast(void)
{
	pthread_t workers[WORKERS];

	start_pool(workers);
	ready = 1;
	CHECK(pthread_cond_broadcast(&changed) == 0);
	for (int i = 0; i < WORKERS; i++)
		join(workers[i]);
}

static void idle_pool(void)
{
	pthread_t workers[WORKERS];

	start_pool(workers);
}

static mtx_t c11_lock;
static cnd_t c11_changed;

static void *wait_c11(void *condition)
{
	CHECK(mtx_lock(&c11_lock) == thrd_success);
	while (!ready)
		CHECK(cnd_wait(condition, &c11_lock) == thrd_success);
	CHECK(mtx_unlock(&c11_lock) == thrd_success);
	return NULL;
}

static void signal_c11(void)
{
	CHECK(mtx_init(&c11_lock, mtx_plain) == thrd_success);
	CHECK(cnd_init(&c11_changed) == thrd_success);

	pthread_t waiter = start_blocked(wait_c11, &c11_changed);

	ready = 1;
	CHECK(cnd_signal(&c11_changed) == thrd_success);
	join(waiter);
}

static atomic_int serial_threads;

static void *wait_others(void *barrier)
{
	serial_threads += pthread_barrier_wait(barrier) != 0;
	return NULL;
}

static void arrive_last(void)
{
	static pthread_barrier_t meeting;

	CHECK(pthread_barrier_init(&meeting, NULL, 3) == 0);

	pthread_t first = start(wait_others, &meeting), second = start(wait_others, &meeting);

	await_sleepers(&meeting, 2);
	sleep_ms(HOLD_MS);
	serial_threads += pthread_barrier_wait(&meeting) != 0;
	join(first);
	join(second);
	CHECK(serial_threads == 1);
}

static void *linger(void *result)
{
	printf("%d\n", gettid());
	await_joiner(pthread_self());
	sleep_ms(HOLD_MS);
	return result;
}

static void wait_exit(void)
{
	void *result;

	CHECK(pthread_join(start(linger, &result), &result) == 0 && result == &result);
}

static void time_outs(void)
{
	struct timespec soon = in_ms(CLOCK_REALTIME, HOLD_MS);

	CHECK(sem_timedwait(&tokens, &soon) == -1 && errno == ETIMEDOUT);
	soon = in_ms(CLOCK_MONOTONIC, HOLD_MS);
	CHECK(sem_clockwait(&tokens, CLOCK_MONOTONIC, &soon) == -1 && errno == ETIMEDOUT);
	for (int i = 0; i < 5; i++)
		CHECK(sem_trywait(&tokens) == -1 && errno == EAGAIN);

	CHECK(pthread_mutex_lock(&lock) == 0);
	soon = in_ms(CLOCK_REALTIME, HOLD_MS);
	CHECK(pthread_cond_timedwait(&changed, &lock, &soon) == ETIMEDOUT);
	soon = in_ms(CLOCK_MONOTONIC, HOLD_MS);
	CHECK(pthread_cond_clockwait(&changed, &lock, CLOCK_MONOTONIC, &soon) == ETIMEDOUT);
	unlock(&lock);
}

static void ignore(int number)
{
	(void)number;
}

static void *wait_interruption(void *semaphore)
{
	CHECK(sem_wait(semaphore) == -1 && errno == EINTR);
	return NULL;
}

static void interrupt(void)
{
	CHECK(sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = ignore }, NULL) == 0);

	pthread_t waiter = start_blocked(wait_interruption, &tokens);

	CHECK(pthread_kill(waiter, SIGUSR1) == 0);
	join(waiter);
}

static void post_token(int number)
{
	(void)number;
	sem_post(&tokens);
}

/* sem_post is the one call here that a signal handler may make. */
static void post_in_handler(void)
{
	struct sigaction action = { .sa_handler = post_token, .sa_flags = SA_RESTART };
	pthread_t waiter = start_blocked(wait_token, &tokens);

	CHECK(sigaction(SIGUSR1, &action, NULL) == 0 && pthread_kill(waiter, SIGUSR1) == 0);
	join(waiter);
}

static void expect_cancelled(pthread_t thread)
{
	void *result;

	CHECK(pthread_join(thread, &result) == 0 && result == PTHREAD_CANCELED);
}

static void cancel(pthread_t thread)
{
	CHECK(pthread_cancel(thread) == 0);
	expect_cancelled(thread);
}

static void *wait_thread(void *thread)
{
	CHECK(pthread_join(*(pthread_t *)thread, NULL) == 0);
	return NULL;
}

static void cancel_each(void)
{
	pthread_t sleeper = start_blocked(wait_token, &tokens);
	pthread_t joiner = start(wait_thread, &sleeper);

	await_joiner(sleeper);
	sleep_ms(HOLD_MS);
	cancel(joiner);
	cancel(sleeper);
	cancel(start_blocked(wait_change, &changed));
}

static void *wait_cancelled(void *semaphore)
{
	CHECK(pthread_cancel(pthread_self()) == 0);
	sem_wait(semaphore);
	return NULL;
}

/* sem_wait is a cancellation point even when it need not block, and then takes no token. */
static void cancel_pending(void)
{
	CHECK(sem_post(&tokens) == 0);
	expect_cancelled(start(wait_cancelled, &tokens));
	CHECK(sem_trywait(&tokens) == 0);
}

int main(int argc, char **argv)
{
	const struct test_case cases[] = {
		CASE(post),           CASE(plenty),     CASE(signal_one),      CASE(broadcast),
		CASE(idle_pool),      CASE(signal_c11), CASE(arrive_last),     CASE(wait_exit),
		CASE(time_outs),      CASE(interrupt),  CASE(post_in_handler), CASE(cancel_each),
		CASE(cancel_pending),
	};

	(void)argc;
	CHECK(sem_init(&tokens, 0, 0) == 0);
	return run_cases(cases, LENGTH(cases), argv);
}
