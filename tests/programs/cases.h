/*
 * Helpers for programs that run the cases that their arguments name. The kernel is asked who sleeps
 * on what, with any kind of lock, so a case depends neither on timing nor on the layout of glibc's
 * types.
 */
#pragma once

#include <errno.h>
#include <glob.h>
#include <stdint.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>

#include "script.h"

#define HOLD_MS 30

#define LENGTH(array) (sizeof(array) / sizeof *(array))

static inline void sleep_ms(int ms)
{
	CHECK(usleep(ms * 1000) == 0);
}

static inline struct timespec in_ms(clockid_t clock, long ms)
{
	struct timespec time;

	clock_gettime(clock, &time);
	time.tv_nsec += ms * 1000000;
	time.tv_sec += time.tv_nsec / 1000000000;
	time.tv_nsec %= 1000000000;
	return time;
}

static inline void name_thread(const char *name)
{
	CHECK(pthread_setname_np(pthread_self(), name) == 0);
}

/* /proc shows the kernel's own numbers, which under an emulator are another architecture's. */
#ifndef KERNELS_SYS_FUTEX
#define KERNELS_SYS_FUTEX SYS_futex
#endif

/* Returns the futex that a thread sleeps on, or 0. @path is its "syscall" file in /proc. */
static inline uintptr_t futex_of(const char *path)
{
	FILE *file = fopen(path, "r");
	char line[256], *rest;
	uintptr_t address = 0;

	if (!file)
		return 0;
	if (fgets(line, sizeof line, file) && strtol(line, &rest, 10) == KERNELS_SYS_FUTEX)
		address = strtoul(rest, NULL, 16);
	fclose(file);
	return address;
}

/* Returns once @count threads of the process sleep on futexes inside the object. */
static inline void await_sleepers_in(pid_t pid, const void *object, size_t size, int count)
{
	char pattern[64];

	snprintf(pattern, sizeof pattern, "/proc/%d/task/*/syscall", pid);
	for (;; usleep(500)) {
		glob_t threads;
		int asleep = 0;

		CHECK(glob(pattern, 0, NULL, &threads) == 0);
		for (size_t i = 0; i < threads.gl_pathc; i++)
			asleep += futex_of(threads.gl_pathv[i]) - (uintptr_t)object < size;
		globfree(&threads);
		if (asleep >= count)
			return;
	}
}

#define await_sleepers(object, count) await_sleepers_in(getpid(), object, sizeof *(object), count)

/* A joiner sleeps on a word in the first two kilobytes of the other thread's descriptor. */
static inline void await_joiner(pthread_t thread)
{
	await_sleepers_in(getpid(), (void *)thread, 2048, 1);
}

/* Starts a thread, and returns once it has slept on the object for HOLD_MS. */
#define start_blocked(routine, object)                      \
	({                                                  \
		pthread_t blocked = start(routine, object); \
                                                            \
		await_sleepers(object, 1);                  \
		sleep_ms(HOLD_MS);                          \
		blocked;                                    \
	})

static inline void reap(pid_t child)
{
	int status;

	CHECK(waitpid(child, &status, 0) == child && status == 0);
}

struct test_case {
	const char *name;
	void (*run)(void);
};

#define CASE(function) ((struct test_case){ #function, function })

/* Runs the cases that the arguments name. */
static inline int run_cases(const struct test_case *cases, size_t count, char **argv)
{
	while (*++argv) {
		size_t i = 0;

		while (i < count && strcmp(*argv, cases[i].name) != 0)
			i++;
		if (i == count)
			errx(2, "no such case: %s", *argv);
		cases[i].run();
	}
	return 0;
}
