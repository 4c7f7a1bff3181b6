/*
 * Waits for a mutex inside a condition wait, and waits that another process ends. The arguments
 * name the cases.
 */
#define _GNU_SOURCE
#include <semaphore.h>
#include <stdbool.h>
#include <sys/mman.h>

#include "cases.h"

static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_work = PTHREAD_COND_INITIALIZER;

static KEEP void *await_work(void *unused)
{
	pthread_mutex_lock(&queue_lock);
	pthread_cond_wait(&has_work, &queue_lock);
	pthread_mutex_unlock(&queue_lock);
	return unused;
}

/* Starts the workers one after the other, so that they do not wait for each other at first. */
static void start_workers(pthread_t *workers, int count)
{
	for (int i = 0; i < count; i++) {
		workers[i] = start(await_work, NULL);
		await_sleepers(&has_work, i + 1);
	}
}

static KEEP void wake_and_keep(int (*wake)(pthread_cond_t *), int count)
{
	pthread_mutex_lock(&queue_lock);
	wake(&has_work);
	await_sleepers(&queue_lock, count);
	sleep_ms(HOLD_MS);
	pthread_mutex_unlock(&queue_lock);
	KEEP_FRAME();
}

static KEEP void wake_unlocked(void)
{
	pthread_cond_signal(&has_work);
	KEEP_FRAME();
}

static void broadcast(void)
{
	pthread_t workers[3];

	start_workers(workers, 3);
	wake_and_keep(pthread_cond_broadcast, 3);
	for (int i = 0; i < 3; i++)
		join(workers[i]);
}

static void broadcast_until_stopped(void)
{
	while (access("stop", F_OK) != 0)
		broadcast();
}

/* Only one of two workers is woken while the mutex is held. */
static void signal_one(void)
{
	pthread_t workers[2];

	start_workers(workers, 2);
	wake_and_keep(pthread_cond_signal, 1);
	while (queue_lock.__data.__nusers > 1 || queue_lock.__data.__lock)
		usleep(500);
	wake_unlocked();
	join(workers[0]);
	join(workers[1]);
}

/* The mutex is held for long, but before the signal. */
static void hold_first(void)
{
	pthread_t worker;

	start_workers(&worker, 1);
	pthread_mutex_lock(&queue_lock);
	sleep_ms(HOLD_MS);
	pthread_mutex_unlock(&queue_lock);
	wake_unlocked();
	join(worker);
}

static _Atomic bool is_locked;

static KEEP void *await_briefly(void *late_ns)
{
	struct timespec deadline = in_ms(CLOCK_REALTIME, 200);
	struct timespec now;

	pthread_mutex_lock(&queue_lock);
	is_locked = true;
	CHECK(pthread_cond_timedwait(&has_work, &queue_lock, &deadline) == ETIMEDOUT);
	clock_gettime(CLOCK_REALTIME, &now);
	*(long *)late_ns =
		(now.tv_sec - deadline.tv_sec) * 1000000000 + now.tv_nsec - deadline.tv_nsec;
	pthread_mutex_unlock(&queue_lock);
	return NULL;
}

/* Prints how long after its deadline the wait returned. */
static KEEP void hold_past_deadline(void)
{
	long late_ns;
	pthread_t worker = start(await_briefly, &late_ns);

	while (!is_locked || pthread_mutex_trylock(&queue_lock) != 0)
		usleep(500);
	await_sleepers(&queue_lock, 1);
	sleep_ms(HOLD_MS);
	pthread_mutex_unlock(&queue_lock);
	join(worker);
	printf("%ld\n", late_ns);
}

/* The worker cannot end without the mutex. */
static KEEP void join_while_locked(void)
{
	pthread_t worker;

	start_workers(&worker, 1);
	pthread_mutex_lock(&queue_lock);
	pthread_cond_signal(&has_work);
	join(worker);
}

static struct {
	sem_t tokens;
	pthread_mutex_t mutex;
	pthread_cond_t changed;
} * shared;

static KEEP void wait_token(void)
{
	CHECK(sem_wait(&shared->tokens) == 0);
}

static KEEP void wait_change(void)
{
	pthread_mutex_lock(&shared->mutex);
	CHECK(pthread_cond_wait(&shared->changed, &shared->mutex) == 0);
	pthread_mutex_unlock(&shared->mutex);
}

static KEEP void post_token(pid_t child)
{
	await_sleepers_in(child, &shared->tokens, sizeof shared->tokens, 1);
	sleep_ms(HOLD_MS);
	CHECK(sem_post(&shared->tokens) == 0);
}

static KEEP void announce_change(pid_t child)
{
	await_sleepers_in(child, &shared->changed, sizeof shared->changed, 1);
	sleep_ms(HOLD_MS);
	pthread_mutex_lock(&shared->mutex);
	pthread_cond_signal(&shared->changed);
	await_sleepers_in(child, &shared->mutex, sizeof shared->mutex, 1);
	sleep_ms(HOLD_MS);
	CHECK(pthread_mutex_unlock(&shared->mutex) == 0);
}

static void across_processes(void)
{
	pthread_mutexattr_t mutex_attributes;
	pthread_condattr_t condition_attributes;

	shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		      0);
	CHECK(shared != MAP_FAILED);
	pthread_mutexattr_init(&mutex_attributes);
	pthread_mutexattr_setpshared(&mutex_attributes, PTHREAD_PROCESS_SHARED);
	pthread_condattr_init(&condition_attributes);
	pthread_condattr_setpshared(&condition_attributes, PTHREAD_PROCESS_SHARED);
	sem_init(&shared->tokens, true, 0);
	pthread_mutex_init(&shared->mutex, &mutex_attributes);
	pthread_cond_init(&shared->changed, &condition_attributes);

	pid_t child = fork();

	if (child == 0) {
		wait_token();
		wait_change();
		exit(0);
	}
	post_token(child);
	announce_change(child);
	reap(child);
}

int main(int argc, char **argv)
{
	const struct test_case cases[] = {
		CASE(broadcast),
		CASE(signal_one),
		CASE(hold_first),
		CASE(hold_past_deadline),
		CASE(join_while_locked),
		CASE(across_processes),
		CASE(broadcast_until_stopped),
	};

	(void)argc;
	return run_cases(cases, LENGTH(cases), argv);
}
