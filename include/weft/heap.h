/* The heap's entries in a ring, and its part of the arena. */
#pragma once

#include <stdalign.h>
#include <stddef.h>

#include "weft/record.h"

/* Also the type numbers within a block. */
enum heap_type {
	HEAP_ALLOCATION = 0,
	HEAP_FREE = 1,
	HEAP_RESTORE = 2, /* Takes back the thread's last free, which was a realloc that failed. */
	HEAP_LOCK = 3,    /* Names the lock that the thread's next allocations are made under. */
};

/* Also the bits in a block. */
enum heap_flag {
	HEAP_SAMPLED = 1 << 2, /* The allocation stands for others too. */
	HEAP_UNDER_LOCK = 1 << 3,
	HEAP_TEMPORARY = 1 << 2, /* The free is of its thread's latest allocation. */
};

struct heap_entry {
	uint8_t type; /* Plus SUBJECT_FIRST_TYPE(SUBJECT_HEAP), in a ring. */
	uint8_t flags;
	uint32_t stack; /* Of an allocation, or the site that took the lock. */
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
	uint64_t interval;     /* The mean number of bytes between samples. */
	uint32_t mode;         /* In the drop-in, only whether the wrappers are there. */
	uint32_t sampling;     /* Set before the first allocation is passed over. */
	uint32_t missed_frees; /* Of recorded blocks, while no session wanted them. */
	alignas(64) uint32_t recorded_exactly;
	alignas(64)
		uint32_t set[HEAP_SET_BUCKETS][HEAP_SET_WAYS]; /* See runtime/heap/heap-set.h. */
};
