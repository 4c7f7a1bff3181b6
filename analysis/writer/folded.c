#include "analysis/writer/folded.h"

#include <inttypes.h>
#include <string.h>

#include "analysis/export/billing.h"
#include "analysis/export/export.h"
#include "analysis/writer/plain-text.h"

char *folded_line(const Stack *stack)
{
	g_autoptr(GString) line = g_string_new(stack->truncated ? LABEL_TRUNCATED ";" : NULL);

	for (size_t i = stack->depth; i-- > 0;) {
		size_t start = line->len;

		frame_append_name(stack->frames[i], line);
		/* The format has no escapes, and Rust's array types have semicolons. */
		g_strdelimit(line->str + start, ";", ',');
		if (i > 0)
			g_string_append_c(line, ';');
	}
	return plain_text(line->str);
}

static void add(const Stack *stack, uint64_t value, void *lines)
{
	if (!value)
		return;

	g_autofree char *key = folded_line(stack);
	uint64_t *total = g_tree_lookup(lines, key);

	if (total)
		*total += value;
	else
		g_tree_insert(lines, g_steal_pointer(&key), g_memdup2(&value, sizeof value));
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

void export_folded(const Profile *profile, Metric metric, bool all_frames, FILE *stream)
{
	g_autoptr(GTree) lines = g_tree_new_full(compare_lines, NULL, g_free, g_free);

	billing_visit(profile, metric, all_frames, add, lines);
	g_tree_foreach(lines, print_line, stream);
}
