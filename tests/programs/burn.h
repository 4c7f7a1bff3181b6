/* Uses a known amount of CPU time, in the calling function itself, however busy the machine is. */
#pragma once

#include <time.h>

static inline __attribute__((always_inline, no_instrument_function)) long burnt_us(void)
{
	struct timespec used;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	return used.tv_sec * 1000000 + used.tv_nsec / 1000;
}

#define BURN(ms)                                                            \
	for (long until = burnt_us() + (ms)*1000L; burnt_us() < until;) {   \
		for (volatile int turn = 0; turn < 100000; turn = turn + 1) \
			continue;                                           \
	}
