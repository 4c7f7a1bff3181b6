/* This is included before the drain's files. It enables every event, and replaces the clock. */
#pragma once

#include <lttng/tracepoint.h>
#include <time.h>

void fuzz_event(int unused, ...);
int fuzz_clock(clockid_t clock, struct timespec *now);

#undef lttng_ust_tracepoint
#undef lttng_ust_tracepoint_enabled
#define lttng_ust_tracepoint(provider, name, ...) fuzz_event(0, __VA_ARGS__)
#define lttng_ust_tracepoint_enabled(provider, name) 1
#define clock_gettime fuzz_clock
