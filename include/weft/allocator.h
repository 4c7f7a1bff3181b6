/*
 * Describes the arguments of an allocator's function that has been patched. It is the @data of the
 * function's struct patch_entry, so one wrapper serves them all. The block is the function's
 * result, unless @returns_by_pointer says otherwise.
 */
#pragma once

#include <stdint.h>

/* Only the arguments that are passed in registers can be named. */
#define ALLOCATOR_ARGUMENTS 6
#define ALLOCATOR_FIXED_SIZE_BITS 21

/* Arguments are numbered from 1, and 0 means none. A function that reallocates has both parts. */
union allocator_function {
	struct {
		uint32_t size_argument : 3;
		uint32_t count_argument : 3; /* The size is multiplied by it. */
		uint32_t freed_argument : 3;
		uint32_t returns_by_pointer : 1; /* It is like posix_memalign(). */
		/* The size argument is a string to copy, and the count limits its length. */
		uint32_t copies_string : 1;
		uint32_t fixed_size : ALLOCATOR_FIXED_SIZE_BITS;
	};
	uint32_t data;
};
