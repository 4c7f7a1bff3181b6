/* Usage: call-loop COUNT. Calls a tiny function; prints the nanoseconds of each. */
#include <stdio.h>

#include "bench/workload.h"

static volatile long sink;

static __attribute__((noinline)) void tiny(long value)
{
	sink = value;
}

static __attribute__((noinline)) void repeat(long count)
{
	while (count--)
		tiny(count);
}

int main(int argc, char **argv)
{
	if (argc != 2)
		errx(2, "usage: call-loop COUNT");

	long count = number_parse(argv[1]);

	/* The first calls pay for symbol binding and cold caches. */
	repeat(count / 10);

	long long began_ns = clock_ns(CLOCK_MONOTONIC);

	repeat(count);
	printf("%f\n", (double)(clock_ns(CLOCK_MONOTONIC) - began_ns) / count);
	return 0;
}
