/* Writes the stacks of one metric as the text that flame graphs are drawn from. */
#include "analysis/writer/folded.h"

#include <inttypes.h>
#include <string.h>

#include "analysis/export/export.h"

static void add(const Stack *stack, Estimate cost, void *lines)
{
	g_autofree char *key = folded_line(stack);
	uint64_t *total = g_tree_lookup(lines, key);

	if (total)
		*total += cost.value;
	else
		g_tree_insert(lines, g_steal_pointer(&key),
			      g_memdup2(&cost.value, sizeof cost.value));
}

static int compare_lines(const void *first, const void *second, void *unused)
{
	(void)unused;
	return strcmp(first, second);
}

static gboolean print_line(void *line, void *total, void *stream)
{
	fprintf(stream, "%s %" PRIu64 "\n", (const char *)line, *(const uint64_t *)total);
	return false;
}

void export_folded(const Profile *profile, const Metric *metric, bool all_frames, FILE *stream)
{
	g_autoptr(GTree) lines = g_tree_new_full(compare_lines, NULL, g_free, g_free);

	metric_visit_own(profile, metric, all_frames, add, lines);
	g_tree_foreach(lines, print_line, stream);
}
