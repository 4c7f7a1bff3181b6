/* What the flags of `weft record` ask for. In the drop-in the sessions decide instead. */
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

/* Of the modes that sessions have enabled, the first wins, so that weft:* gives the default. */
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

#define HEAP_INTERVAL_DEFAULT (512 << 10)

/* In the order in which they are handed over. For the last three, 0 is none. */
#define SETTINGS(X) \
	X(locks) X(heap) X(heap_interval) X(calls) X(calls_depth) X(calls_min_ns) X(cpu_hz)

struct settings {
#define SETTING_MEMBER(name) uint64_t name;
	SETTINGS(SETTING_MEMBER)
#undef SETTING_MEMBER
};
