#include "analysis/symbols/jit-ranges.h"

#include <string.h>

/* Ranges that overlap compare as equal. Those in the tree never overlap, so they have an order. */
static int compare_ranges(const void *first, const void *second, void *data G_GNUC_UNUSED)
{
	const JitRange *a = first, *b = second;

	return (a->start >= b->end) - (b->start >= a->end);
}

JitRanges *jit_ranges_new(void)
{
	return g_tree_new_full(compare_ranges, NULL, g_free, NULL);
}

void jit_ranges_free(JitRanges *ranges)
{
	g_tree_unref(ranges);
}

uint32_t jit_ranges_add(JitRanges *ranges, uint64_t start, uint64_t size, const char *name)
{
	const JitRange wanted = { .start = start, .end = start + size };
	uint32_t mark = 0;

	if (wanted.end <= start)
		return 0;
	for (JitRange *old; (old = g_tree_lookup(ranges, &wanted)); g_tree_remove(ranges, old)) {
		if (old->start == start && old->end == wanted.end && g_str_equal(old->name, name))
			return 0;
		mark = MAX(mark, old->mark);
	}

	size_t name_size = strlen(name) + 1;
	JitRange *range = g_malloc(sizeof *range + name_size);

	*range = wanted;
	memcpy(range->name, name, name_size);
	g_tree_insert(ranges, range, range);
	return mark;
}

JitRange *jit_ranges_find(JitRanges *ranges, uint64_t address)
{
	const JitRange wanted = { .start = address, .end = address + 1 };

	return wanted.end ? g_tree_lookup(ranges, &wanted) : NULL;
}
