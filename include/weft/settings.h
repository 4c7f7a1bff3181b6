/* The flags of `weft record` choose these settings. In the drop-in, the enabled events do. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum locks_mode {
	LOCKS_OFF,
	LOCKS_CONTENDED,
	LOCKS_ALL
};

enum heap_mode {
	HEAP_OFF,
	HEAP_AUTO,
	HEAP_SAMPLE,
	HEAP_EXACT
};

/* If sessions enable several modes, the first wins, so that enabling weft:* gives the default. */
static inline enum heap_mode heap_mode_select(bool automatic, bool sample, bool exact)
{
	return automatic ? HEAP_AUTO : sample ? HEAP_SAMPLE : exact ? HEAP_EXACT : HEAP_OFF;
}

enum calls_mode {
	CALLS_OFF,
	CALLS_PROFILE,
	CALLS_TICK,
	CALLS_TRACE
};

/* Whether to record every way of waiting, and not only pthread's. */
enum waits_mode {
	WAITS_OFF,
	WAITS_ON
};

/* Whether to record the resident memory, and the calls that map memory. */
enum memory_mode {
	MEMORY_OFF,
	MEMORY_ON
};

#define HEAP_INTERVAL_DEFAULT (512 << 10)

/*
 * They are handed over in this order. For @calls_depth, @calls_min_ns and @cpu_hz, 0 means no limit
 * or no sampling. @cpu_by_default is 1 if the user has not asked for the CPU samples. @patches is
 * 1 if the user has named functions to patch. @recorder is the pid of `weft record`.
 */
/* clang-format off */
#define SETTINGS(X) \
	X(awaits_collector) /* The process starts only once the session tracks its pid. */ \
	X(locks) X(waits) X(heap) X(heap_interval) X(calls) X(calls_depth) X(calls_min_ns) \
	X(calls_time_all) X(calls_include) X(calls_exclude) /* Each is 1 if its flag was given. */ \
	X(cpu_hz) X(cpu_by_default) X(patches) X(memory) X(recorder)
/* clang-format on */

struct settings {
#define SETTING_MEMBER(name) uint64_t name;
	SETTINGS(SETTING_MEMBER)
#undef SETTING_MEMBER
};

static inline bool settings_filter_calls(const struct settings *settings)
{
	return settings->calls_include || settings->calls_exclude;
}
