/* Uses a known amount of CPU time, in the calling function itself, however busy the machine is. */
#pragma once

#include <time.h>

static inline __attribute__((always_inline, no_instrument_function)) long clock_us(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * 1000000 + time.tv_nsec / 1000;
}

static inline __attribute__((always_inline, no_instrument_function)) long burnt_us(void)
{
	return clock_us(CLOCK_THREAD_CPUTIME_ID);
}

/*
 * Reading the CPU clock lets the scheduler preempt a thread between two ticks. On a busy machine, a
 * thread that does so often is seldom running at a tick, and gets too few samples. So this spins by
 * the wall clock for the time that is left, and only then reads the CPU clock again.
 */
#define BURN(ms)                                                                              \
	for (long burn_left = (ms)*1000L, burn_until = burnt_us() + burn_left; burn_left > 0; \
	     burn_left = burn_until - burnt_us()) {                                           \
		for (long burn_end = clock_us(CLOCK_MONOTONIC) + burn_left;                   \
		     clock_us(CLOCK_MONOTONIC) < burn_end;) {                                 \
			for (volatile int turn = 0; turn < 100000; turn = turn + 1)           \
				continue;                                                     \
		}                                                                             \
	}
