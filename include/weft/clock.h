/* The two clocks that can time a record. A reading of either is called a tick. */
#pragma once

#include <stdint.h>
#include <time.h>

#define NS_PER_US 1000ULL
#define NS_PER_MS 1000000ULL
#define NS_PER_S 1000000000ULL

enum clock_source {
	CLOCK_SOURCE_MONOTONIC,
	CLOCK_SOURCE_CYCLES,
};

#ifdef __x86_64__
/* The kernel's name for the cycle counter. It uses it only if all CPUs agree on it. */
#define CLOCK_CYCLES_NAME "tsc"
#define clock_cycles() __builtin_ia32_rdtsc()
#define clock_fence() __builtin_ia32_lfence()
#else
#define CLOCK_CYCLES_NAME "none"
#define clock_cycles() clock_monotonic_ns()
#define clock_fence() ((void)0)
#endif

static inline uint64_t clock_monotonic_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

static inline uint64_t clock_ticks(enum clock_source source)
{
	return source == CLOCK_SOURCE_CYCLES ? clock_cycles() : clock_monotonic_ns();
}

/*
 * The CPU may read its counter a microsecond before the instructions that come first have finished.
 * This reading waits for them, and costs three times as much.
 */
static inline uint64_t clock_ticks_in_order(enum clock_source source)
{
	if (source == CLOCK_SOURCE_CYCLES)
		clock_fence();
	return clock_ticks(source);
}
