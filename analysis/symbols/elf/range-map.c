#include "analysis/symbols/elf/range-map.h"

#include <stdbool.h>
#include <stdlib.h>

#include "analysis/for-each.h"

typedef struct {
	uint64_t start;
	uint64_t end;
	void *value;
} Range;

struct RangeMap {
	GArray *ranges;
	bool disjoint;
};

RangeMap *range_map_new(void)
{
	RangeMap *map = g_new0(RangeMap, 1);

	map->ranges = g_array_new(false, false, sizeof(Range));
	return map;
}

void range_map_free(RangeMap *map)
{
	if (!map)
		return;
	g_array_unref(map->ranges);
	g_free(map);
}

void range_map_add(RangeMap *map, uint64_t start, uint64_t end, void *value)
{
	Range range = { start, end, value };

	if (start < end)
		g_array_append_val(map->ranges, range);
}

static int compare_outer_first(const void *left, const void *right)
{
	const Range *a = left, *b = right;

	if (a->start != b->start)
		return a->start < b->start ? -1 : 1;
	return (a->end < b->end) - (a->end > b->end);
}

/*
 * @open is a stack of the ranges that have begun. Gives each address from @start to @end to the
 * topmost range that covers it, and appends the parts to @result.
 */
static void assign_to_open(GPtrArray *open, uint64_t start, uint64_t end, GArray *result)
{
	while (open->len > 0 && start < end) {
		Range part = *(Range *)open->pdata[open->len - 1];

		if (part.end <= start) {
			g_ptr_array_set_size(open, open->len - 1);
			continue;
		}
		part.start = start;
		part.end = start = MIN(part.end, end);
		g_array_append_val(result, part);
	}
}

static void make_disjoint(RangeMap *map)
{
	g_autoptr(GArray) ranges = map->ranges;
	g_autoptr(GPtrArray) open = g_ptr_array_new();
	const Range *previous = NULL;

	map->ranges = g_array_sized_new(false, false, sizeof(Range), ranges->len);
	map->disjoint = true;

	/* The sort is stable, so the first of equal ranges is the one that was added first. */
	g_array_sort(ranges, compare_outer_first);
	for_each_element(Range *, range, ranges) {
		if (previous && compare_outer_first(previous, range) == 0)
			continue;
		if (previous)
			assign_to_open(open, previous->start, range->start, map->ranges);
		g_ptr_array_add(open, range);
		previous = range;
	}
	if (previous)
		assign_to_open(open, previous->start, UINT64_MAX, map->ranges);
}

static int compare_address(const void *key, const void *element)
{
	const uint64_t *address = key;
	const Range *range = element;

	return *address < range->start ? -1 : *address >= range->end;
}

void *range_map_find(RangeMap *map, uint64_t address)
{
	if (map->ranges->len == 0)
		return NULL;
	if (!map->disjoint)
		make_disjoint(map);

	const Range *range = bsearch(&address, map->ranges->data, map->ranges->len, sizeof(Range),
				     compare_address);
	return range ? range->value : NULL;
}
