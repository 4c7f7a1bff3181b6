/* The drain's state for the heap. */
#pragma once

#include "weft/heap-block.h"
#include "weft/settings.h"

/* The thread's last HEAP_LOCK entry. Each block that needs it repeats it. */
struct drained_thread_heap {
	struct lock_identity lock;
	uint32_t site;
};

struct drain_heap {
	struct block block;
	struct heap_block_state state;
	bool block_has_lock;
	bool was_on;
	uint32_t missed_frees;
	enum heap_mode mode; /* This and the next two are the values of the last pass. */
	uint32_t epoch;
	uint64_t interval;
};
