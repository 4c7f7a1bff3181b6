/* Writes the spans report: a table by name, and the slowest spans of each. */
#include "analysis/subjects/spans/spans-profile.h"
#include "analysis/writer/text-writer.h"

#define ROWS_LISTED 15
#define ROWS_EXPLAINED 3
#define EVENTS_LISTED 15

/* Lists the events from which the user can make spans. */
static void print_events(const TextWriter *out, const GPtrArray *events)
{
	const char *const headings[] = { "EVENT", "COUNT" };
	TextTable *table = text_table_new(out, headings, G_N_ELEMENTS(headings));
	unsigned listed = text_row_limit(out, EVENTS_LISTED);

	for (unsigned i = 0; i < MIN(events->len, listed); i++) {
		const EventCount *event = events->pdata[i];
		char *cells[] = { g_strdup(event->name), format_amount(event->count, UNIT_COUNT) };

		text_table_add(table, cells, G_N_ELEMENTS(cells));
	}
	text_table_print(table);
	text_more_rows(out, 0, events->len, listed);
	text_hint(out,
		  "Pair two of them with --span=NAME=BEGIN,END. If another thread ends the span, "
		  "add ,FIELD.");
}

static void print_nothing(const TextWriter *out, const SpansProfile *spans)
{
	for_each_item(const SpanPairing *, pairing, spans->pairings) {
		if (pairing->paired) {
			text_heading(out, STYLE_PLAIN, "SPANS   none in this part of the trace");
			return;
		}
	}
	if (!spans->events->len) {
		text_heading(out, STYLE_PLAIN,
			     "SPANS   not recorded: record the application's events with --events");
		return;
	}
	text_heading(out, STYLE_BOLD, "SPANS   none, but the trace has the application's events");
	print_events(out, spans->events);
}

static void write_text(const TextWriter *out, const Profile *profile)
{
	const GPtrArray *rows = spans_profile(profile)->rows;
	uint64_t count = 0;

	if (!rows->len) {
		print_nothing(out, spans_profile(profile));
		return;
	}
	for_each_item(const Latency *, latency, rows)
		count += latency->lengths.count;

	g_autofree char *total = format_amount(count, UNIT_COUNT);

	text_heading(out, STYLE_BOLD, "SPANS   %s span%s of %u name%s", total, format_plural(count),
		     rows->len, format_plural(rows->len));
	latency_print_table(out, "SPAN", rows, text_row_limit(out, ROWS_LISTED));
	for (unsigned i = 0; i < MIN(rows->len, text_row_limit(out, ROWS_EXPLAINED)); i++)
		latency_print_slowest(out, profile, rows->pdata[i]);
}

const Report spans_report = {
	.name = "spans",
	.help = "Time the application's own spans, and explain the slowest.",
	.page_view = "timeline",
	.subject = &spans_subject,
	.omits_hosts = true,
	.write_text = write_text,
};
