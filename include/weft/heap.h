#pragma once

#include "weft/record.h"

struct arena_thread_heap {
	uint32_t unused;
};

struct arena_heap {
	uint32_t unused;
};
