#pragma once

#include "weft/record.h"

struct arena_thread_calls {
	uint32_t unused;
};

struct arena_calls {
	uint32_t unused;
};
