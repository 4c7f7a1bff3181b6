#pragma once

#include "weft/arena.h"

struct drained_thread_calls {
	uint32_t unused;
};

struct drain_calls {
	uint32_t unused;
};
