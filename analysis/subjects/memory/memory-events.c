/* Decodes the events that are about resident memory and mappings. */
#include "analysis/subjects/memory/image-memory.h"

/* No process has more regions and runs than this, or an address above ADDRESS_LIMIT. */
#define REGIONS_MAX (1 << 22)
#define ADDRESS_LIMIT (UINT64_C(1) << 57)

struct open_list {
	GArray *regions;
	uint64_t blocks;
	uint64_t region_end; /* Where the last region ends. */
	uint64_t run_end;    /* Where its last run ends, or else where it starts. */
};

static void free_open_list(void *list)
{
	g_array_unref(((struct open_list *)list)->regions);
	g_free(list);
}

GHashTable *memory_open_lists_new(void)
{
	return g_hash_table_new_full(NULL, NULL, NULL, free_open_list);
}

static void on_mode(const Reading *reading)
{
	image_memory_of(reading->image)->origin = event_number(reading->event, "since");
}

static uint64_t read_size(const Reading *reading, const char *field)
{
	uint64_t size = event_number(reading->event, field);

	return MIN(size, ADDRESS_LIMIT);
}

static void on_size(const Reading *reading)
{
	ImageMemory *memory = image_memory_of(reading->image);

	memory->is_leaving = event_number(reading->event, "last");
	image_memory_add(memory, &(MemoryStep){ reading->time, STEP_SIZE,
						.size = {
							.total = read_size(reading, "total"),
							.peak = read_size(reading, "peak"),
							.shared = read_size(reading, "shared"),
							.swapped = read_size(reading, "swapped"),
						} });
}

static bool is_range(uint64_t start, uint64_t size)
{
	return start <= ADDRESS_LIMIT && size <= ADDRESS_LIMIT - start;
}

static void on_mappings(const Reading *reading)
{
	ImageMemory *memory = image_memory_of(reading->image);
	MemoryStep step = { reading->time, STEP_CALL, .tid = reading->tid };
	struct block block;

	/* A trace that has every call does not need the collector to repeat them. */
	if (!reading->tid && memory->first_epoch == 1 && !memory->has_gap)
		return;
	if (!reading_block(reading, &block))
		return;
	for (const uint8_t *at = (const uint8_t *)block.words; at < block_end(&block);) {
		if (!mapping_block_get(&step.time, &at, block_end(&block), &step.call) ||
		    !is_range(step.call.address, step.call.size)) {
			reading_reject(reading);
			return;
		}
		image_memory_add(memory, &step);
	}
}

/*
 * The kernel can list a range twice if its mappings change meanwhile. Only the first mention
 * counts, so a region that overlaps the last one is cut to what is new.
 */
static void add_region(struct open_list *list, struct region region)
{
	uint64_t end = region.start + region.size;
	bool is_run = region.kind == REGION_RUN;
	uint64_t start = MAX(region.start, is_run ? list->run_end : list->region_end);

	if (is_run)
		end = MIN(end, list->region_end);
	if (start >= end)
		return;
	region.resident -= MIN(region.resident, start - region.start);
	region.start = start;
	region.size = end - start;
	region.resident = MIN(region.resident, region.size);
	region.anonymous = MIN(region.anonymous, region.resident);
	list->run_end = is_run ? end : start;
	list->region_end = MAX(list->region_end, end);
	g_array_append_val(list->regions, region);
}

static bool add_block(struct open_list *list, struct block *block)
{
	struct region region;
	uint64_t start = 0;

	for (const uint8_t *at = (const uint8_t *)block->words; at < block_end(block);) {
		if (!page_block_get(&start, &at, block_end(block), &region) ||
		    list->regions->len >= REGIONS_MAX)
			return false;
		/* x86-64 has one page, with nothing resident, far above the others. */
		if (is_range(region.start, region.size))
			add_region(list, region);
	}
	list->blocks++;
	return true;
}

/* A list that lacks a block is ignored: it was abandoned, or began before this part of the trace.
 */
static void on_pages(const Reading *reading)
{
	ImageMemory *memory = image_memory_of(reading->image);
	void *thread = GINT_TO_POINTER(reading->tid);
	uint64_t number = event_number(reading->event, "number");
	struct block block;

	if (!reading_block(reading, &block))
		return;
	if (number == 0) {
		struct open_list empty = { .regions = g_array_new(false, false,
								  sizeof(struct region)) };

		g_hash_table_insert(memory->open_lists, thread, g_memdup2(&empty, sizeof empty));
	}

	struct open_list *list = g_hash_table_lookup(memory->open_lists, thread);

	if (!list || list->blocks != number)
		return;
	if (!add_block(list, &block)) {
		reading_reject(reading);
	} else if (event_number(reading->event, "last")) {
		image_memory_add(memory, &(MemoryStep){ reading->time, STEP_PAGES,
							.regions = g_array_ref(list->regions) });
		g_hash_table_remove(memory->open_lists, thread);
	}
}

const NamedHandler memory_handlers[] = {
	{ "weft:memory_on", on_mode },
	{ "weft:resident_size", on_size },
	{ "weft:mapping_block", on_mappings },
	{ "weft:page_block", on_pages },
	{ NULL, NULL },
};
