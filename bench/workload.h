/* What the workloads share. Each times itself, so that a tracer's start and end are left out. */
#pragma once

#include <err.h>
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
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

/* The CPUs of a virtual machine differ in speed, so a workload with one thread keeps to the first.
 */
static inline void keep_to_first_cpu(void)
{
	cpu_set_t allowed;
	cpu_set_t first;
	int cpu = 0;

	if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
		err(1, "cannot list the CPUs");
	while (!CPU_ISSET(cpu, &allowed))
		cpu++;
	CPU_ZERO(&first);
	CPU_SET(cpu, &first);
	if (sched_setaffinity(0, sizeof first, &first) != 0)
		err(1, "cannot keep to CPU %d", cpu);
}

/* Prints what @measure returns: once, and again for each line of the standard input. */
static inline void take_turns(double (*measure)(void))
{
	do {
		printf("%f\n", measure());
		fflush(stdout);
	} while (getchar() == '\n');
}
