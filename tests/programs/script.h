/* Lets a test program script its threads, so that who waits for whom is known by construction. */
#pragma once

#include <err.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

/* The function is not inlined, cloned or merged with another that has the same code. */
#ifdef __clang__
#define KEEP NOINLINE
#else
#define KEEP __attribute__((noipa))
#endif

/* Placed after a call, this keeps the compiler from making it a tail call. */
#define KEEP_FRAME() __asm__ volatile("")

#define CHECK(condition) ((condition) ? (void)0 : errx(1, "line %d: %s", __LINE__, #condition))

static inline pthread_t start(void *(*routine)(void *), void *argument)
{
	pthread_t thread;

	CHECK(pthread_create(&thread, NULL, routine, argument) == 0);
	return thread;
}

static inline void join(pthread_t thread)
{
	CHECK(pthread_join(thread, NULL) == 0);
}

/* Returns once a thread is inside glibc's lock call: it marks the mutex before it sleeps. */
static inline void await_waiter(pthread_mutex_t *mutex)
{
	while (__atomic_load_n(&mutex->__data.__lock, __ATOMIC_RELAXED) != 2)
		usleep(100);
}

static inline void *take_briefly(void *mutex)
{
	pthread_mutex_lock((pthread_mutex_t *)mutex); /* brief lock */
	pthread_mutex_unlock((pthread_mutex_t *)mutex);
	return NULL;
}

/* Starts a thread, and keeps it waiting for at least @ms. The caller holds @mutex. */
static inline pthread_t keep_waiting(pthread_mutex_t *mutex, int ms)
{
	pthread_t waiter = start(take_briefly, mutex);

	await_waiter(mutex);
	usleep(ms * 1000);
	return waiter;
}

static inline void touch(const char *name)
{
	FILE *file = fopen(name, "w");

	CHECK(file && fclose(file) == 0);
}

static inline void await_file(const char *name)
{
	while (access(name, F_OK) != 0)
		usleep(1000);
}

/* With GATED set, makes the file "ready" and waits for the file "go". */
static inline void pass_gate(void)
{
	if (getenv("GATED")) {
		touch("ready");
		await_file("go");
	}
}
