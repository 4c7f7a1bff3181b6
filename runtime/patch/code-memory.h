/*
 * Maps memory for trampolines and hops, and writes to code that other threads may be running.
 * The caller holds the lock of patch.c.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CODE_PAGE_SIZE 4096

/* The pages of code that are writable at the moment. It starts as zeroes. */
struct code_window {
	uintptr_t start;
	uintptr_t end;
};

/* These return zeroed and writable memory, or NULL. */
void *code_memory_map_at(uintptr_t address, size_t size);

/* The result is within a 32-bit displacement of every address from @start to @end. */
void *code_memory_map_near(uintptr_t start, uintptr_t end, size_t size);

void code_memory_unmap(void *memory, size_t size);

/* Makes the memory executable, and no longer writable. */
bool code_memory_seal(void *memory, size_t size);

/* Makes these bytes writable, and leaves them executable. Earlier ones may cease to be writable. */
bool code_window_open(struct code_window *window, uintptr_t address, size_t size);
void code_window_close(struct code_window *window);

/* Returns whether code_memory_store() changes these bytes at one stroke. */
bool code_memory_is_atomic(uintptr_t address, size_t size);

/* Writes at most 8 bytes, inside an open window. */
void code_memory_store(uintptr_t address, const uint8_t *bytes, size_t size);
