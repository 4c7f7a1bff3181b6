/* The drain's state for CPU samples. */
#pragma once

#include <stdbool.h>
#include <time.h>

#include "weft/arena.h"

struct drained_thread_cpu {
	uint32_t tail;
	uint32_t obstacle_epoch; /* The last epoch in which the obstacle was emitted. */
};

struct drain_cpu {
	uint64_t period_ns; /* 0 unless stacks are sampled. */
	bool has_clock;
	clockid_t clock;     /* The process's CPU clock. */
	uint64_t clock_ns;   /* Its last reading. */
	uint64_t emitted_ns; /* The reading up to which the CPU time has been emitted. */
	uint64_t emitted_at;
};
