#pragma once

#include "weft/arena.h"

struct drained_thread_cpu {
	uint32_t unused;
};

struct drain_cpu {
	uint32_t unused;
};
