// Helpers for the programs in this folder. Most give a tracer something to record, because an
// uncontended lock makes `weft record` do next to nothing.
#pragma once

#define _GNU_SOURCE
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(cond) ((cond) ? (void)0 : errx(1, "line %d: %s", __LINE__, #cond))
#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))

enum {
	BUSY_THREADS = 4
};

static pthread_t busy_threads[BUSY_THREADS];
static atomic_int busy_rounds;
static atomic_bool busy_must_stop;

// Makes exactly one wait. It uses no second thread or shared state, so a handler may call it.
static inline void wait_once(void)
{
	static const struct timespec long_ago;
	pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

	CHECK(pthread_mutex_lock(&lock) == 0);
	CHECK(pthread_mutex_timedlock(&lock, &long_ago) == ETIMEDOUT);
	CHECK(pthread_mutex_unlock(&lock) == 0);
}

// Makes a wait, and an allocation of the size that an "allocates" line looks for.
static inline void leave_mark(size_t size)
{
	wait_once();
	free(malloc(size));
}

static inline void *keep_busy(void *unused)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

	while (!busy_must_stop) {
		for (int i = 0; i < 20; i++)
			free(malloc(100));
		pthread_mutex_lock(&lock);
		if (++busy_rounds % 16 == 0)
			sched_yield();
		pthread_mutex_unlock(&lock);
	}
	return unused;
}

static inline void await_busy_rounds(int rounds)
{
	for (int goal = busy_rounds + rounds; busy_rounds < goal;)
		usleep(100);
}

static inline void start_busy_threads(void)
{
	for (int i = 0; i < BUSY_THREADS; i++)
		CHECK(pthread_create(&busy_threads[i], NULL, keep_busy, NULL) == 0);
	await_busy_rounds(200);
}

static inline void stop_busy_threads(void)
{
	busy_must_stop = true;
	for (int i = 0; i < BUSY_THREADS; i++)
		CHECK(pthread_join(busy_threads[i], NULL) == 0);
}

static inline void expect_exit(pid_t child, int code)
{
	int status;

	CHECK(child > 0 && waitpid(child, &status, __WALL) == child);
	if (!WIFEXITED(status) || WEXITSTATUS(status) != code)
		errx(1, "a child's status was %#x instead of exit code %d", status, code);
}

// Runs run(0) to run(count - 1), each in a child, which must exit with the code.
static inline void in_children(void (*run)(int), int count, int code)
{
	for (int i = 0; i < count; i++) {
		pid_t child = fork();

		if (child == 0) {
			run(i);
			exit(0);
		}
		expect_exit(child, code);
	}
}

static inline void set_timer(long microseconds)
{
	struct itimerval timer = { { 0, microseconds }, { 0, microseconds } };

	CHECK(setitimer(ITIMER_REAL, &timer, NULL) == 0);
}

static inline void handle(int number, void (*handler)(int), int flags)
{
	struct sigaction action = { .sa_handler = handler, .sa_flags = flags | SA_RESTART };

	CHECK(sigaction(number, &action, NULL) == 0);
}

static inline void set_limit(int resource, rlim_t value)
{
	struct rlimit limit;

	CHECK(getrlimit(resource, &limit) == 0);
	limit.rlim_cur = value;
	CHECK(setrlimit(resource, &limit) == 0);
}
