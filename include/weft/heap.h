/* The ring entries that record allocations and frees, and the heap's part of the arena. */
#pragma once

#include <stdalign.h>
#include <stddef.h>

#include "weft/record.h"

/* The same numbers are used in a weft:heap_block. */
enum heap_type {
	HEAP_ALLOCATION = 0,
	HEAP_FREE = 1,
	/* Cancels the thread's last free, which came from a realloc that failed. */
	HEAP_RESTORE = 2,
	HEAP_LOCK = 3, /* Names the lock that the thread's next allocations are made under. */
};

/* The same bits are used in a weft:heap_block. */
enum heap_flag {
	HEAP_SAMPLED = 1 << 2, /* The allocation is a sample, and stands for others too. */
	HEAP_UNDER_LOCK = 1 << 3,
	HEAP_TEMPORARY = 1 << 2, /* The freed block was the thread's latest allocation. */
};

/* As an entry's time in a ring, this has the drain give it the earliest time that it can have. */
#define HEAP_UNTIMED 0

struct heap_entry {
	uint8_t type; /* In a ring, SUBJECT_FIRST_TYPE(SUBJECT_HEAP) is added to it. */
	uint8_t flags;
	uint32_t stack; /* The stack of the allocation, or the site that took the lock. */
	union {
		struct {
			uint64_t time;
			uint64_t address;
			uint64_t size;
		};
		struct lock_identity lock;
	};
};

/* The hold that the thread's last HEAP_LOCK named. */
struct arena_thread_heap {
	uintptr_t lock;
	uint64_t site;
};

#define HEAP_SET_BUCKET_BITS 16
#define HEAP_SET_BUCKETS (1 << HEAP_SET_BUCKET_BITS)
#define HEAP_SET_WAYS 16

struct arena_heap {
	uint64_t interval; /* The mean number of bytes between samples. */
	uint32_t mode;     /* In the drop-in, this only says whether the wrappers are loaded. */
	uint32_t sampling; /* Set before the first allocation is skipped. */
	/* Recorded blocks that were freed while no session recorded the heap. */
	uint32_t missed_frees;
	alignas(64) uint32_t recorded_exactly;
	alignas(64)
		uint32_t set[HEAP_SET_BUCKETS][HEAP_SET_WAYS]; /* See runtime/heap/heap-set.h. */
};
