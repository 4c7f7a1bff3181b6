/* What the workloads share. Each times itself, so that a tracer's start and end are left out. */
#pragma once

#include <err.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <time.h>

static inline long long clock_ns(clockid_t clock)
{
	struct timespec time;

	if (clock_gettime(clock, &time) != 0)
		err(1, "cannot read the clock");
	return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static inline long number_parse(const char *text)
{
	char *end;
	long number = strtol(text, &end, 10);

	if (*end || number <= 0)
		errx(2, "'%s' is not a positive number", text);
	return number;
}

static inline pthread_t thread_start(void *(*routine)(void *))
{
	pthread_t thread;

	errno = pthread_create(&thread, NULL, routine, NULL);
	if (errno)
		err(1, "cannot start a thread");
	return thread;
}
