/*
 * Lists a process's regions of memory, and which of their pages are resident. The report lays the
 * recorded mappings and heap blocks over that list, to find out whose each page is.
 *
 * /proc/PID/smaps gives the regions and their resident sizes. The kernel merges anonymous
 * neighbours into one region, whoever made them, so /proc/PID/pagemap then says where in such a
 * region the resident pages are.
 */
#pragma once

#include "resident/line-reader.h"
#include "weft/memory-block.h"

#define PAGEMAP_BATCH 2048

/* Takes one block of the list. It may change the block. */
typedef void page_block_writer(struct block *block, uint32_t number, bool is_last, void *data);

struct page_list {
	/* The caller sets these. */
	page_block_writer *write;
	void *data;
	uint64_t own_start; /* As in struct arena_memory. */
	uint64_t own_end;

	uint64_t resident; /* The result: the sum over all regions. */

	/* The rest is private. */
	int pagemap;
	uint64_t page_size;
	uint64_t pages_left;
	uint32_t runs_left;
	uint32_t blocks_written;
	uint64_t previous_start;
	struct block block;
	struct line_reader lines;
	uint64_t entries[PAGEMAP_BATCH];
};

/*
 * Writes all blocks but the last, and returns false if there is nothing to list. @folder is as for
 * resident_size_read().
 */
bool page_list_read(struct page_list *list, const char *folder);

/* Writes the last block. Without it a reader ignores the others, so a list can be abandoned. */
void page_list_finish(struct page_list *list);
