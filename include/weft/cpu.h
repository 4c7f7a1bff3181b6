#pragma once

#include "weft/record.h"

struct arena_thread_cpu {
	uint32_t unused;
};

struct arena_cpu {
	uint32_t unused;
};
