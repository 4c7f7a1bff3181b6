#include "resident/page-list.h"

#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "unwind/machine.h"

#define PAGE_PRESENT (1ULL << 63)
#define PAGE_EXCLUSIVE (1ULL << 56)

/*
 * These bound the time and the size of one list. A region that they leave without its runs still
 * has its resident size, and the report takes those pages to be evenly spread.
 */
#define SCANNED_PAGES_MAX (1 << 24)
#define RUNS_MAX (1 << 16)

/* A stack that has no more than this resident is not worth a scan of its megabytes. */
#define SHALLOW_STACK_SIZE (64 << 10)

#define GUARD_SIZE_MAX (64 << 10)

/* glibc aligns the heaps of all arenas but the main one to this. */
#define GLIBC_HEAP_ALIGNMENT (64 << 20)

/* What smaps has said so far about one region. */
struct description {
	struct region region;
	uint64_t inode;
	uint64_t shared_clean;
	uint64_t shared_dirty;
	bool is_accessible;
	bool is_writable;
	bool is_in_module; /* It is a part of a file, from that file's code onwards. */
};

static void add(struct page_list *list, const struct region *region)
{
	struct block *block = &list->block;

	if (block->size + REGION_SIZE_MAX > BLOCK_SIZE_MAX) {
		list->write(block, list->blocks_written++, false, list->data);
		block->size = 0;
		list->previous_start = 0;
	}
	block->size = page_block_put(&list->previous_start, block_end(block), region) -
		      (uint8_t *)block->words;
}

/* Adds @run unless it is empty, and empties it. Returns its size. */
static uint64_t end_run(struct page_list *list, struct region *run)
{
	uint64_t size = run->size;

	if (size && list->runs_left) {
		list->runs_left--;
		add(list, run);
	}
	run->size = 0;
	return size;
}

static size_t read_pagemap(struct page_list *list, uint64_t address, uint64_t end)
{
	uint64_t wanted = MIN((end - address) / list->page_size, PAGEMAP_BATCH);

	if (wanted > list->pages_left || !list->runs_left)
		return 0;
	list->pages_left -= wanted;

	long size = machine_system_call(SYS_pread64, list->pagemap, (uintptr_t)list->entries,
					wanted * sizeof *list->entries,
					address / list->page_size * sizeof *list->entries);

	return MAX(size, 0) / sizeof *list->entries;
}

/*
 * A page that was only read is the kernel's one page of zeroes, which is present but does not count
 * as resident. It is never exclusive, but nor are the pages that a fork has left shared.
 */
static void add_runs(struct page_list *list, const struct description *described)
{
	const struct region *region = &described->region;
	bool shares_pages = described->shared_clean || described->shared_dirty;
	uint64_t wanted = PAGE_PRESENT | (shares_pages ? 0 : PAGE_EXCLUSIVE);
	struct region run = { .kind = REGION_RUN };
	uint64_t address = region->start;
	uint64_t found = 0;

	while (found + run.size < region->resident) {
		size_t count = read_pagemap(list, address, region->start + region->size);

		if (!count)
			break;
		for (size_t i = 0; i < count; i++, address += list->page_size) {
			if ((list->entries[i] & wanted) == wanted) {
				run.start = address - run.size;
				run.size += list->page_size;
			} else if (run.size) {
				found += end_run(list, &run);
			}
		}
	}
	end_run(list, &run);
}

static bool needs_runs(const struct region *region)
{
	uint64_t least = region->kind == REGION_STACK ? SHALLOW_STACK_SIZE : 0;

	return region->kind < REGION_FILE && region->resident > least &&
	       region->resident < region->size;
}

static enum region_kind classify_name(const char *name, bool is_shared)
{
	static const char *const shared_memory[] = { "/dev/zero", "/dev/shm/", "/memfd:", "/SYSV",
						     "[anon_shmem:" };

	if (!*name || line_after(name, "[anon:"))
		return REGION_ANONYMOUS;
	if (line_after(name, "[heap]"))
		return REGION_ALLOCATOR;
	if (line_after(name, "[stack]"))
		return REGION_STACK;
	if (line_after(name, "/memfd:weft-"))
		return REGION_WEFT;
	for (size_t i = 0; is_shared && i < sizeof shared_memory / sizeof *shared_memory; i++) {
		if (line_after(name, shared_memory[i]))
			return REGION_SHARED;
	}
	return REGION_FILE;
}

static const char *next_word(const char *text)
{
	text += strcspn(text, " ");
	return text + strspn(text, " ");
}

/* Parses a line like "7f10-7f20 rw-p 00001000 08:01 1234   /usr/lib/libc.so.6". */
static struct description parse_heading(const char *line, const struct description *previous)
{
	const char *permissions = next_word(line);
	const char *inode = next_word(next_word(next_word(permissions)));
	const char *name = next_word(inode);
	size_t length = strcspn(permissions, " ");
	struct description described = { .inode = line_take_number(&inode, 10) };
	struct region *region = &described.region;

	region->start = line_take_number(&line, 16);
	line += *line == '-';
	region->size = line_take_number(&line, 16) - region->start;
	region->kind = classify_name(name, memchr(permissions, 's', length));
	described.is_accessible = *permissions == 'r';
	described.is_writable = memchr(permissions, 'w', length);
	described.is_in_module =
		described.inode && (memchr(permissions, 'x', length) ||
				    (previous->is_in_module && previous->inode == described.inode));
	return described;
}

/*
 * Tells anonymous regions apart by their flags and by what lies just below. The flags are
 * MADV_RANDOM (rr), with which weft marks its own; MAP_NORESERVE (nr); and MAP_STACK (nh), which
 * shows since Linux 6.7.
 */
static enum region_kind classify_anonymous(const struct region *region, const char *flags,
					   const struct description *below)
{
	bool is_adjacent = below->region.start + below->region.size == region->start;

	if (strstr(flags, " rr"))
		return REGION_WEFT;
	if (region->start % GLIBC_HEAP_ALIGNMENT == 0 && strstr(flags, " nr"))
		return REGION_ALLOCATOR;
	if (strstr(flags, " nh") || (is_adjacent && !below->inode && !below->is_accessible &&
				     below->region.size <= GUARD_SIZE_MAX))
		return REGION_STACK;
	if (is_adjacent && below->is_in_module && below->is_writable)
		return REGION_ZEROED_DATA;
	return REGION_ANONYMOUS;
}

static void end_region(struct page_list *list, struct description *described, const char *flags,
		       const struct description *below)
{
	struct region *region = &described->region;

	if (!described->is_accessible && !region->resident)
		return;
	if (region->start >= list->own_start && region->start < list->own_end)
		region->kind = REGION_WEFT;
	if (region->kind == REGION_ANONYMOUS)
		region->kind = classify_anonymous(region, flags, below);
	list->resident += region->resident;
	add(list, region);
	if (needs_runs(region))
		add_runs(list, described);
}

static void read_regions(struct page_list *list)
{
	struct description current = { 0 };
	struct description below = { 0 };

	for (const char *line; (line = line_reader_next(&list->lines));) {
		const char *flags = line_after(line, "VmFlags:");

		/* A region begins with its address in lower case, and ends with its flags. */
		if (*line < 'A' || *line > 'Z') {
			below = current;
			current = parse_heading(line, &below);
		} else if (flags) {
			end_region(list, &current, flags, &below);
		} else {
			line_read_size(line, "Rss:", &current.region.resident);
			line_read_size(line, "Anonymous:", &current.region.anonymous);
			line_read_size(line, "Shared_Clean:", &current.shared_clean);
			line_read_size(line, "Shared_Dirty:", &current.shared_dirty);
		}
	}
}

bool page_list_read(struct page_list *list, const char *folder)
{
	if (!line_reader_open(&list->lines, folder, "smaps"))
		return false;
	list->pagemap = proc_file_open(folder, "pagemap");
	list->page_size = getpagesize();
	list->pages_left = SCANNED_PAGES_MAX;
	list->runs_left = RUNS_MAX;
	list->resident = list->previous_start = 0;
	list->blocks_written = 0;
	list->block.size = 0;
	read_regions(list);
	proc_file_close(list->pagemap);
	line_reader_close(&list->lines);
	return list->resident;
}

void page_list_finish(struct page_list *list)
{
	list->write(&list->block, list->blocks_written, true, list->data);
}
