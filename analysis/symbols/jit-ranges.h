/*
 * Says which function occupies an address of generated code. A JIT compiler reuses its memory, so a
 * new range replaces all that it overlaps. The collector and the analysis both keep such a table.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
	uint64_t start;
	uint64_t end;
	uint32_t mark; /* It is 0 at first, and is for the table's owner to use. */
	char name[];
} JitRange;

typedef GTree JitRanges;

JitRanges *jit_ranges_new(void);
void jit_ranges_free(JitRanges *ranges);

/*
 * Ignores a range that is empty, wraps around or is there already. Returns the highest mark of the
 * ranges that it replaced, or 0.
 */
uint32_t jit_ranges_add(JitRanges *ranges, uint64_t start, uint64_t size, const char *name);

JitRange *jit_ranges_find(JitRanges *ranges, uint64_t address);
