/*
 * What the wrappers of mmap(), munmap() and mremap() do around the real call. The wrapper of
 * syscall() does the same, because some allocators make these calls that way.
 */
#pragma once

#include <sys/param.h>

#include "runtime/memory/mappings.h"
#include "runtime/memory/own-pages.h"
#include "wrappers/glibc/real.h"

static inline bool mapping_call_is_wanted(uintptr_t caller)
{
	return mappings_are_recorded() && !mappings_caller_is_weft(caller);
}

static inline uint64_t whole_pages(size_t size)
{
	return roundup(size, (size_t)getpagesize());
}

static inline void mapping_call_record(struct mapping_entry entry, uintptr_t caller)
{
	mappings_record(entry, caller, (uintptr_t)real.malloc);
}

/* Call this before a call that gives back at least @released bytes. Returns when it began. */
static inline uint64_t mapping_call_begin(size_t released, uintptr_t caller)
{
	if (!mapping_call_is_wanted(caller))
		return 0;
	if (released >= LARGE_RELEASE_SIZE)
		own_pages_before_release(released);
	return clock_ticks_in_order(weft_runtime.clock);
}

/* Each of these three takes the real call's result, and returns it. */
static inline void *mapping_call_end_mmap(void *address, size_t size, int flags, uintptr_t caller)
{
	uint8_t kind = (flags & MAP_ANONYMOUS ? 0 : MAPPING_FILE) |
		       (flags & MAP_SHARED ? MAPPING_SHARED : 0);

	if (address == MAP_FAILED || !mappings_are_recorded())
		return address;
	if (!mappings_caller_is_weft(caller))
		mapping_call_record((struct mapping_entry){ .flags = kind,
							    .address = (uintptr_t)address,
							    .size = whole_pages(size) },
				    caller);
	else if (!kind)
		mappings_mark_own(address, size);
	return address;
}

static inline int mapping_call_end_munmap(int result, uint64_t began, void *address, size_t size,
					  uintptr_t caller)
{
	if (began && result == 0)
		mapping_call_record((struct mapping_entry){ .began = began,
							    .old_address = (uintptr_t)address,
							    .old_size = whole_pages(size) },
				    caller);
	return result;
}

static inline void *mapping_call_end_mremap(void *address, uint64_t began, void *old_address,
					    size_t old_size, size_t size, int flags,
					    uintptr_t caller)
{
	if (began && address != MAP_FAILED)
		mapping_call_record(
			(struct mapping_entry){
				.flags = MAPPING_REMAPPED,
				.began = began,
				.address = (uintptr_t)address,
				.size = whole_pages(size),
				.old_address = (uintptr_t)old_address,
				.old_size = flags & MREMAP_DONTUNMAP ? 0 : whole_pages(old_size) },
			caller);
	return address;
}

/* Makes the system call @number, which is one of the three. Only `weft record` has this. */
long mapping_call_directly(uintptr_t caller, long number, long a, long b, long c, long d, long e,
			   long f);
