/* Gives a place in shared memory the same id in every process, wherever each one has mapped it. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define MAPPING_PRIVATE 1

/*
 * Returns a hash of the file and the offset that are mapped at @address, or MAPPING_PRIVATE, or 0
 * if /proc cannot be read. It opens a descriptor for a moment, but is not a cancellation point.
 */
uint32_t mapping_identify(uintptr_t address, void *scratch, size_t scratch_size);
