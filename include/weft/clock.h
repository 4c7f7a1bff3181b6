/* Records are timed by the cycle counter or by CLOCK_MONOTONIC. A tick is that clock's unit. */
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

/*
 * Each architecture defines the following.
 *
 * - CLOCK_CYCLES_NAME is the kernel's name for the cycle counter. The kernel uses that counter only
 *   if all CPUs agree on it.
 * - clock_cycles() reads the counter.
 * - clock_rough_hz() estimates the ticks per second, to within a small factor.
 * - clock_fence() makes the next reading later than any reading that another thread took before a
 *   store which this thread has seen.
 */
#ifdef __x86_64__

#define CLOCK_CYCLES_NAME "tsc"
#define clock_cycles() __builtin_ia32_rdtsc()
#define clock_rough_hz(source) (1ULL << 30)

static inline void clock_fence(enum clock_source source)
{
	if (source == CLOCK_SOURCE_CYCLES)
		__asm__ volatile("lfence" ::: "memory");
}

#else

#define CLOCK_CYCLES_NAME "arch_sys_counter"

/* Without the isb, the counter could be read early, even before the previous reading. */
static inline uint64_t clock_cycles(void)
{
	uint64_t count;

	__asm__ volatile("isb; mrs %0, cntvct_el0" : "=r"(count) : : "memory");
	return count;
}

static inline uint64_t clock_rough_hz(enum clock_source source)
{
	uint64_t hz;

	__asm__("mrs %0, cntfrq_el0" : "=r"(hz));
	/* Some firmware leaves the register unset. */
	return source == CLOCK_SOURCE_CYCLES && hz ? hz : NS_PER_S;
}

/*
 * The counter may advance only every 50 ns, and the monotonic clock is derived from it. Two threads
 * could easily read the same time, so this waits for the counter to advance.
 */
static inline void clock_fence(enum clock_source source)
{
	(void)source;
	__asm__ volatile("dsb ishld" ::: "memory");
	for (uint64_t first = clock_cycles(); clock_cycles() == first;)
		;
}

#endif

static inline uint64_t timespec_to_ns(struct timespec time)
{
	return time.tv_sec * NS_PER_S + time.tv_nsec;
}

static inline struct timespec timespec_from_ns(uint64_t ns)
{
	return (struct timespec){ .tv_sec = ns / NS_PER_S, .tv_nsec = ns % NS_PER_S };
}

static inline uint64_t clock_monotonic_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return timespec_to_ns(now);
}

static inline uint64_t clock_ticks(enum clock_source source)
{
	return source == CLOCK_SOURCE_CYCLES ? clock_cycles() : clock_monotonic_ns();
}

/*
 * The CPU may read its counter a microsecond before earlier instructions have finished. This
 * function waits for them, and costs three times as much as clock_ticks().
 */
static inline uint64_t clock_ticks_in_order(enum clock_source source)
{
	clock_fence(source);
	return clock_ticks(source);
}
