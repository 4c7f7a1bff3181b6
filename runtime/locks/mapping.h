/* Names a place in shared memory the same way in every process, wherever each has mapped it. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define MAPPING_PRIVATE 1

/*
 * Returns a hash of the file and the offset behind @address, or MAPPING_PRIVATE, or 0 if /proc
 * cannot be read. It has a descriptor open for a moment, and is no cancellation point.
 */
uint32_t mapping_identify(uintptr_t address, void *scratch, size_t scratch_size);
