/* Writes the application's spans and marks, with their fields as arguments. */
#include "analysis/export/perfetto.h"
#include "analysis/writer/plain-text.h"

/* Two more arguments may follow them. */
#define FIELDS_MAX (LABEL_ARGUMENTS_MAX - 2)

static void add_field(Packets *packets, Label *label, const SpanField *field, GPtrArray *texts)
{
	gint64 number;

	if (field->is_number &&
	    g_ascii_string_to_signed(field->value, 10, G_MININT64, G_MAXINT64, &number, NULL)) {
		packets_add_number(packets, label, field->name, number);
	} else {
		g_ptr_array_add(texts, plain_text(field->value));
		packets_add_literal(packets, label, field->name, texts->pdata[texts->len - 1]);
	}
}

void perfetto_put_span(Packets *packets, TrackId track, const TimelineEvent *event)
{
	const Span *span = &event->span;

	if (span->kind == SPAN_BEGINNING)
		return;

	g_autoptr(GArray) fields = span_fields(event->profile, span);
	g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
	Label label = packets_label(packets, span->kind == SPAN_MARK ? "mark" : "span", span->name);

	for (unsigned i = 0; i < MIN(fields->len, FIELDS_MAX); i++)
		add_field(packets, &label, &g_array_index(fields, SpanField, i), texts);
	if (fields->len > FIELDS_MAX)
		packets_add_number(packets, &label, "fields_left_out", fields->len - FIELDS_MAX);
	if (span->kind == SPAN_MARK) {
		packets_instant(packets, track, event->time_ns, &label);
		return;
	}
	if (span->first_tid != span->tid)
		packets_add_number(packets, &label, "began_in_tid", span->first_tid);
	packets_begin(packets, track, event->time_ns, &label);
	packets_end(packets, track, timeline_event_end_ns(event));
}
