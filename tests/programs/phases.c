/*
 * Three waits to choose among: the thread "early" for early_lock; then, after a pause, "late" for
 * late_lock and, in a child, "forked" for child_lock. Prints shell variables that tell them apart.
 */
#define _GNU_SOURCE
#include "cases.h"

#define PAUSE_MS 1000

static pthread_mutex_t early_lock, late_lock, child_lock;
static const char *waiter_name;

static void *want(void *lock)
{
	name_thread(waiter_name);
	dprintf(STDOUT_FILENO, "%s_TID=%d\n", waiter_name, gettid());
	CHECK(pthread_mutex_lock(lock) == 0 && pthread_mutex_unlock(lock) == 0);
	return NULL;
}

/* The depth makes a stack too long for one line. */
static NOINLINE void hold(pthread_mutex_t *lock, int depth)
{
	if (depth) {
		hold(lock, depth - 1);
	} else {
		CHECK(pthread_mutex_lock(lock) == 0);

		pthread_t waiter = start_blocked(want, lock);

		CHECK(pthread_mutex_unlock(lock) == 0);
		join(waiter);
	}
	KEEP_FRAME();
}

static void phase(const char *name, pthread_mutex_t *lock)
{
	waiter_name = name;
	hold(lock, 8);
}

static long now_ms(void)
{
	struct timespec now = in_ms(CLOCK_MONOTONIC, 0);

	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

int main(void)
{
	long start_ms = now_ms();

	phase("early", &early_lock);
	/* This time is near the pause's end, because the trace starts a little before main does. */
	dprintf(STDOUT_FILENO, "PAUSE_MS=%ld\n", now_ms() - start_ms + PAUSE_MS * 9 / 10);
	sleep_ms(PAUSE_MS);
	phase("late", &late_lock);

	pid_t child = fork();

	if (child == 0) {
		phase("forked", &child_lock);
		return 0;
	}
	reap(child);
	dprintf(STDOUT_FILENO, "PARENT=%d\nCHILD=%d\n", getpid(), child);
}
