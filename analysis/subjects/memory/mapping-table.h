/*
 * Holds the mappings that an image's recorded calls have made and not yet removed. Mappings never
 * overlap: as in the kernel, a new one replaces what it covers, and a removal may split one in two.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "weft/memory.h"

/* The calls that one stack has made for one kind of mapping. */
typedef struct {
	uint32_t stack;
	uint32_t flags; /* With @stack, these make the key. */
	uint64_t mapped;
	uint64_t peak_part;  /* Read it with mapping_table_peak_part(). */
	uint64_t peaks_seen; /* The value of MappingTable.rises when @mapped last changed. */
	bool holds_blocks;   /* A heap block was seen in one of its mappings. */
} MappingSite;

typedef struct {
	uint64_t start;
	uint64_t end;
	uint64_t time;
	MappingSite *site;
} Mapping;

/* A flag that no trace has: the selection leaves out the thread or the span that made the call. */
#define MAPPING_LEFT_OUT (1 << 7)

/* Nor this one: liblttng-ust made the call, for the program's own tracepoints. */
#define MAPPING_BY_LTTNG (1 << 6)

typedef struct {
	GTree *mappings;
	GHashTable *sites;
	uint64_t mapped; /* The total of the sites that are counted. */
	uint64_t peak;
	uint64_t peak_time;
	uint64_t rises; /* How often @peak has risen. */
} MappingTable;

/* An allocator maps memory for whichever allocation finds it short, so that stack says little. */
static inline bool mapping_site_is_counted(const MappingSite *site)
{
	return !(site->flags & (MAPPING_BY_ALLOCATOR | MAPPING_BY_LTTNG | MAPPING_LEFT_OUT));
}

void mapping_table_init(MappingTable *table);
void mapping_table_deinit(MappingTable *table);

/* The calls must come in the order of their times. */
void mapping_table_apply(MappingTable *table, const struct mapping_entry *call);

/* Returns the lowest mapping that ends above @address, or NULL. */
const Mapping *mapping_table_next(const MappingTable *table, uint64_t address);

/* Makes the present total the peak, as if nothing had come before @time. */
void mapping_table_restart_peak(MappingTable *table, uint64_t time);

/* Returns how much the site had mapped when the total was at its peak. */
static inline uint64_t mapping_table_peak_part(const MappingTable *table, const MappingSite *site)
{
	return site->peaks_seen == table->rises ? site->peak_part : site->mapped;
}
