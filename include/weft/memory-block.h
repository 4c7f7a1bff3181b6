/*
 * Packs mapping calls into a weft:mapping_block, and regions of memory into a weft:page_block.
 * docs/formats.md describes both encodings.
 */
#pragma once

#include "weft/block.h"
#include "weft/memory.h"

#define MAPPING_FIELDS 8
#define MAPPING_ENTRY_SIZE_MAX (10 * MAPPING_FIELDS)

#define REGION_FIELDS 5
#define REGION_SIZE_MAX (10 * REGION_FIELDS)

/* A weft:page_block counts in units of this many bytes, which divide every size of page. */
#define REGION_UNIT 4096

/* What a region looks like from outside. The recorded calls may say better whose it is. */
enum region_kind {
	/* It is no region, but a run of resident pages in the last one. */
	REGION_RUN = 0,
	REGION_ANONYMOUS = 1,
	REGION_ALLOCATOR = 2, /* The break, or a heap of one of glibc's other arenas. */
	REGION_STACK = 3,
	REGION_ZEROED_DATA = 4, /* The .bss of the executable or of a library. */
	REGION_FILE = 5,
	REGION_SHARED = 6,
	REGION_WEFT = 7,
	REGION_KINDS
};

/* One of the kernel's mappings. The sizes are in bytes. */
struct region {
	enum region_kind kind;
	uint64_t start;
	uint64_t size;
	uint64_t resident;
	uint64_t anonymous; /* The resident pages that are the process's private copies. */
};

static inline uint8_t *block_put_numbers(uint8_t *out, const uint64_t *numbers, size_t count)
{
	for (size_t i = 0; i < count; i++)
		out = block_put_number(out, numbers[i]);
	return out;
}

static inline bool block_get_numbers(const uint8_t **in, const uint8_t *end, uint64_t *numbers,
				     size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (!block_get_number(in, end, &numbers[i]))
			return false;
	}
	return true;
}

/* *@time is the previous entry's, and at first the event's. Returns the entry's end. */
static inline uint8_t *mapping_block_put(uint64_t *time, uint8_t *out,
					 const struct mapping_entry *entry)
{
	const uint64_t fields[MAPPING_FIELDS] = {
		entry->flags,   entry->stack, entry->time - *time, entry->time - entry->began,
		entry->address, entry->size,  entry->old_address,  entry->old_size,
	};

	*time = entry->time;
	return block_put_numbers(out, fields, MAPPING_FIELDS);
}

/* Returns false if the entry is cut short. */
static inline bool mapping_block_get(uint64_t *time, const uint8_t **in, const uint8_t *end,
				     struct mapping_entry *entry)
{
	uint64_t fields[MAPPING_FIELDS];

	if (!block_get_numbers(in, end, fields, MAPPING_FIELDS))
		return false;
	*time += fields[2];
	*entry = (struct mapping_entry){
		.type = MEMORY_MAPPING,
		.flags = (uint8_t)fields[0],
		.stack = (uint32_t)fields[1],
		.time = *time,
		.began = *time - fields[3],
		.address = fields[4],
		.size = fields[5],
		.old_address = fields[6],
		.old_size = fields[7],
	};
	return true;
}

/* A run has only its kind, its start and its size. */
static inline size_t region_fields(uint64_t kind)
{
	return kind == REGION_RUN ? 3 : REGION_FIELDS;
}

/* *@start is that of the previous region or run in the block, and at first 0. */
static inline uint8_t *page_block_put(uint64_t *start, uint8_t *out, const struct region *region)
{
	const uint64_t fields[REGION_FIELDS] = {
		region->kind,
		(region->start - *start) / REGION_UNIT,
		region->size / REGION_UNIT,
		region->resident / REGION_UNIT,
		region->anonymous / REGION_UNIT,
	};

	*start = region->start;
	return block_put_numbers(out, fields, region_fields(region->kind));
}

/* Returns false if the region is cut short, or is of no known kind. */
static inline bool page_block_get(uint64_t *start, const uint8_t **in, const uint8_t *end,
				  struct region *region)
{
	uint64_t fields[REGION_FIELDS] = { 0 };

	if (!block_get_number(in, end, &fields[0]) || fields[0] >= REGION_KINDS ||
	    !block_get_numbers(in, end, &fields[1], region_fields(fields[0]) - 1))
		return false;
	*start += fields[1] * REGION_UNIT;
	*region = (struct region){ (enum region_kind)fields[0], *start, fields[2] * REGION_UNIT,
				   fields[3] * REGION_UNIT, fields[4] * REGION_UNIT };
	return true;
}
