#include "collector/live-mappings.h"

#include "analysis/for-each.h"
#include "analysis/subjects/memory/mapping-table.h"
#include "probes/drain/memory-drain.h"

struct LiveMappings {
	struct drain *drain;
	GArray *calls; /* Those that wait for the watermark, after which their order is known. */
	MappingTable table;
};

static void add_call(const struct mapping_entry *call, void *data)
{
	LiveMappings *live = data;
	struct mapping_entry copy = *call;

	/* No report shows an allocator's stacks, so they need not be defined again. */
	if (call->flags & MAPPING_BY_ALLOCATOR)
		copy.stack = STACK_ID_NONE;
	g_array_append_val(live->calls, copy);
}

LiveMappings *live_mappings_new(struct drain *drain)
{
	LiveMappings *live = g_new(LiveMappings, 1);

	live->drain = drain;
	live->calls = g_array_new(false, false, sizeof(struct mapping_entry));
	mapping_table_init(&live->table);
	memory_drain_watch_calls(drain, add_call, live);
	return live;
}

void live_mappings_free(LiveMappings *live)
{
	memory_drain_watch_calls(live->drain, NULL, NULL);
	mapping_table_deinit(&live->table);
	g_array_unref(live->calls);
	g_free(live);
}

static int compare_times(const void *first, const void *second)
{
	uint64_t a = ((const struct mapping_entry *)first)->time;
	uint64_t b = ((const struct mapping_entry *)second)->time;

	return (a > b) - (a < b);
}

void live_mappings_update(LiveMappings *live)
{
	unsigned applied = 0;

	g_array_sort(live->calls, compare_times);
	for_each_element(const struct mapping_entry *, call, live->calls) {
		if (call->time >= memory_drain_watermark(live->drain))
			break;
		mapping_table_apply(&live->table, call);
		applied++;
	}
	g_array_remove_range(live->calls, 0, applied);
}

void live_mappings_emit(const LiveMappings *live)
{
	for (const Mapping *mapping = mapping_table_next(&live->table, 0); mapping;
	     mapping = mapping_table_next(&live->table, mapping->end))
		memory_drain_repeat(live->drain,
				    &(struct mapping_entry){
					    .flags = mapping->site->flags | MAPPING_REPEATED,
					    .stack = mapping->site->stack,
					    .time = memory_drain_watermark(live->drain),
					    .began = mapping->time,
					    .address = mapping->start,
					    .size = mapping->end - mapping->start,
				    });
	memory_drain_repeat(live->drain, NULL);
}
