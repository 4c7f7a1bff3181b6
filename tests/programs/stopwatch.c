/*
 * Times a call from inside and from outside. Prints both results in nanoseconds, and how often the
 * libraries read the kernel's clock during 1,000 other calls. Build it with -finstrument-functions
 * and -rdynamic.
 */
#include <stdio.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define FUNCTION static __attribute__((noinline))
#define NOT_INSTRUMENTED __attribute__((no_instrument_function))

static __thread volatile long readings;

NOT_INSTRUMENTED int clock_gettime(clockid_t clock, struct timespec *time)
{
	readings++;
	return (int)syscall(SYS_clock_gettime, clock, time);
}

static NOT_INSTRUMENTED long now_ns(void)
{
	struct timespec now;

	syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000L + now.tv_nsec;
}

FUNCTION void brief(void)
{
	__asm__ volatile("");
}

FUNCTION long timed(void)
{
	long began = now_ns();
	long elapsed;

	do
		elapsed = now_ns() - began;
	while (elapsed < 300000000);
	return elapsed;
}

int main(void)
{
	long before = readings;

	for (int i = 0; i < 1000; i++)
		brief();

	long during = readings - before;
	long began = now_ns();
	long inside = timed();

	printf("%ld %ld %ld\n", inside, now_ns() - began, during);
}
