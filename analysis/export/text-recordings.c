/* Lists the recordings in a relay's folder. */
#include "analysis/export/export.h"
#include "analysis/profile/wall-clock.h"

static void add_row(TextTable *table, const GPtrArray *recordings, const Recording *first,
		    bool has_labels)
{
	g_autoptr(GPtrArray) members = g_ptr_array_new();
	int64_t ended_ns = first->began_ns;

	for_each_item(Recording *, recording, recordings) {
		if (recording->first != first)
			continue;
		g_ptr_array_add(members, recording);
		ended_ns = MAX(ended_ns, recording->ended_ns);
	}

	g_auto(GStrv) labels = recordings_common_labels(members, NULL);
	char *cells[] = {
		g_strdup(first->name),
		first->began_ns ? wall_clock_format(first->began_ns, "%F %T") : g_strdup("-"),
		format_duration((uint64_t)ended_ns - (uint64_t)first->began_ns),
		members->len > 1 ? g_strdup_printf("%u hosts", members->len)
				 : g_strdup(first->hostname),
		g_strdup(first->command),
		has_labels ? g_strjoinv(" ", labels) : NULL,
	};

	text_table_add(table, cells, G_N_ELEMENTS(cells));
}

void text_print_recordings(const TextWriter *out, const GPtrArray *recordings)
{
	bool has_labels = false;

	for_each_item(const Recording *, recording, recordings)
		has_labels |= *recording->labels != NULL;

	const char *headings[] = { "RECORDINGS", "began",   "length",
				   "host",       "command", has_labels ? "labels" : NULL };
	TextTable *table = text_table_new(out, headings, G_N_ELEMENTS(headings));

	for_each_item(const Recording *, recording, recordings) {
		if (recording->first == recording)
			add_row(table, recordings, recording, has_labels);
	}
	text_table_print(table);
	text_end_line(out);
}
