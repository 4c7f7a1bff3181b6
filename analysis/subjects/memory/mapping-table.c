#include "analysis/subjects/memory/mapping-table.h"

#include <stdalign.h>

#include "analysis/profile/tables.h"

#define KEPT_FLAGS (MAPPING_FILE | MAPPING_SHARED | MAPPING_BY_ALLOCATOR)

static int compare_ends(const void *first, const void *second, G_GNUC_UNUSED void *data)
{
	uint64_t a = ((const Mapping *)first)->end;
	uint64_t b = ((const Mapping *)second)->end;

	return (a > b) - (a < b);
}

void mapping_table_init(MappingTable *table)
{
	*table = (MappingTable){
		.mappings = g_tree_new_full(compare_ends, NULL, g_free, NULL),
		.sites = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
	};
}

void mapping_table_deinit(MappingTable *table)
{
	g_tree_unref(table->mappings);
	g_hash_table_unref(table->sites);
}

const Mapping *mapping_table_next(const MappingTable *table, uint64_t address)
{
	GTreeNode *node = g_tree_upper_bound(table->mappings, &(Mapping){ .end = address });

	return node ? g_tree_node_key(node) : NULL;
}

/* A site's part of the peak is saved when it next changes, so a new peak costs nothing. */
static void change_size(MappingTable *table, MappingSite *site, uint64_t change)
{
	site->peak_part = mapping_table_peak_part(table, site);
	site->peaks_seen = table->rises;
	site->mapped += change;
	if (mapping_site_is_counted(site))
		table->mapped += change;
}

static void add(MappingTable *table, Mapping mapping)
{
	if (mapping.start >= mapping.end)
		return;
	g_tree_insert(table->mappings, g_memdup2(&mapping, sizeof mapping), NULL);
	change_size(table, mapping.site, mapping.end - mapping.start);
}

/* Removes what lies between @start and @end, of the mappings that were made by @time. */
static void remove_range(MappingTable *table, uint64_t start, uint64_t end, uint64_t time)
{
	for (uint64_t at = start; at < end;) {
		const Mapping *next = mapping_table_next(table, at);

		if (!next || next->start >= end)
			return;

		Mapping old = *next;

		at = old.end;
		if (old.time > time)
			continue;
		g_tree_remove(table->mappings, &old);
		change_size(table, old.site, old.start - old.end);
		add(table, (Mapping){ old.start, start, old.time, old.site });
		add(table, (Mapping){ end, old.end, old.time, old.site });
	}
}

static MappingSite *find_site(MappingTable *table, const struct mapping_entry *call)
{
	const Mapping *old = mapping_table_next(table, call->old_address);
	struct {
		alignas(uint64_t) uint32_t stack;
		uint32_t flags;
	} key = { call->stack, call->flags & (KEPT_FLAGS | MAPPING_BY_LTTNG | MAPPING_LEFT_OUT) };

	if (call->flags & MAPPING_REMAPPED && old && old->start <= call->old_address)
		key.flags |= old->site->flags & KEPT_FLAGS;
	return set_get(MappingSite, table->sites, &key);
}

void mapping_table_restart_peak(MappingTable *table, uint64_t time)
{
	table->peak = table->mapped;
	table->peak_time = time;
	table->rises++;
}

void mapping_table_apply(MappingTable *table, const struct mapping_entry *call)
{
	uint64_t end = call->address + call->size;
	uint64_t made = call->flags & MAPPING_REPEATED ? call->began : call->time;
	MappingSite *site = end > call->address ? find_site(table, call) : NULL;

	remove_range(table, call->old_address, call->old_address + call->old_size, call->began);
	if (!site)
		return;
	remove_range(table, call->address, end, UINT64_MAX);
	add(table, (Mapping){ call->address, end, made, site });
	if (table->mapped > table->peak)
		mapping_table_restart_peak(table, call->time);
}
