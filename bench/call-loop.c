/* Usage: call-loop COUNT. Calls a tiny function; prints the nanoseconds of each. */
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

static long turn_count;

static double time_each_ns(void)
{
	long long began_ns = clock_ns(CLOCK_MONOTONIC);

	repeat(turn_count);
	return (double)(clock_ns(CLOCK_MONOTONIC) - began_ns) / turn_count;
}

int main(int argc, char **argv)
{
	if (argc != 2)
		errx(2, "usage: call-loop COUNT");
	turn_count = number_parse(argv[1]);
	keep_to_first_cpu();
	take_turns(time_each_ns);
	return 0;
}
