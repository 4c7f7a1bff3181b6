/*
 * Finds out whose each resident page is, from three things that describe one moment: the kernel's
 * list of pages, the recorded mappings, and the live heap blocks.
 *
 * The list is cut into extents that do not overlap and have one owner each. The bytes that lie
 * under heap blocks then move from their extents' owners to the heap. So no byte counts twice, and
 * what is unexplained is measured too: it is the anonymous pages that nothing accounts for.
 */
#pragma once

#include "analysis/subjects/memory/mapping-table.h"
#include "analysis/subjects/memory/memory-profile.h"
#include "weft/memory-block.h"

typedef struct {
	const GArray *regions; /* Of struct region, each followed by its runs. */
	MappingTable *mappings;
	GHashTable *blocks;  /* The HeapBlock at each address. It may be NULL. */
	bool lacks_blocks;   /* The heap may have live blocks that are not among them. */
	bool lacks_mappings; /* Memory was mapped before the calls were recorded. */
} PageSources;

typedef struct {
	const MappingSite *site;
	MemorySize size;
	bool is_own; /* As in MappingRow. */
} SiteSize;

/* It lives in a reference-counted box. */
typedef struct {
	uint64_t time;
	MemorySize parts[MEMORY_PARTS];
	double heap_variance;
	GHashTable *sites; /* A set of SiteSize, for the sites that have resident pages. */
} PageOwners;

PageOwners *page_owners_find(const PageSources *sources, uint64_t time);

/* Makes *@place refer to @owners instead. Either may be NULL. */
void page_owners_assign(PageOwners **place, PageOwners *owners);

/* Returns the resident size without weft's share. */
uint64_t page_owners_size(const PageOwners *owners);
