#pragma once

#include "weft/arena.h"

struct drained_thread_heap {
	uint32_t unused;
};

struct drain_heap {
	uint32_t unused;
};
