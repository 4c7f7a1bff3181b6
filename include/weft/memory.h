/*
 * The ring entries that record a process's mappings and resident pages, and their part of the
 * arena. The enumerations' numbers are written to traces.
 */
#pragma once

#include <stdint.h>

#include "weft/record.h"

/* What /proc/PID/status says, in bytes. */
struct resident_size {
	uint64_t total;
	uint64_t peak; /* The highest total since the exec or the fork. */
	uint64_t anonymous;
	uint64_t files;
	uint64_t shared;
	uint64_t swapped; /* It is no part of the total. */
};

/* How much of an image's memory was there before weft could see who asked for it. */
enum memory_origin {
	MEMORY_FROM_EXEC = 0,
	MEMORY_FROM_FORK = 1,
	MEMORY_FROM_ATTACH = 2,
};

enum memory_type {
	MEMORY_MAPPING = SUBJECT_FIRST_TYPE(SUBJECT_MEMORY),
	MEMORY_PAGES,
};

enum mapping_flag {
	MAPPING_FILE = 1 << 0,
	MAPPING_SHARED = 1 << 1,
	MAPPING_BY_ALLOCATOR = 1 << 2, /* The library that defines malloc() made the call. */
	MAPPING_REMAPPED = 1 << 3,     /* It has the flags of the mapping at the old address. */
	MAPPING_REPEATED = 1 << 4,     /* It was made at @began, and is still there at @time. */
};

/*
 * A call that has removed the old range and then mapped the new one. Either may be empty. Another
 * thread can get the old range before the call returns, so only what was mapped before @began is
 * removed.
 */
struct mapping_entry {
	uint8_t type;
	uint8_t flags;
	uint32_t stack;
	uint64_t time;
	uint64_t began;
	uint64_t address;
	uint64_t size;
	uint64_t old_address;
	uint64_t old_size;
};

/* One block of a list of resident pages; see weft/memory-block.h. Its words follow it. */
struct pages_entry {
	uint8_t type;
	uint8_t is_last;
	uint16_t size;
	uint32_t number; /* A list's blocks count from 0. */
	uint64_t time;
};

struct arena_memory {
	/* Written by the process. */
	uint32_t is_on;
	uint32_t is_forked;
	uint64_t own_start; /* These two bound weft's library, with its zeroed data. */
	uint64_t own_end;
	/* It has begun to exit or to exec, so /proc may soon describe something else. */
	uint32_t is_leaving;
	uint64_t last_time; /* When it read @last_size on its way out, in ticks, or 0. */
	struct resident_size last_size;

	/* Written by both sides: the highest total at which the pages have been listed. */
	uint64_t listed_bytes;
};
