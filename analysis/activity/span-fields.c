/* Keeps the fields of spans and marks in the store's file, and turns them into text. */
#include "analysis/activity/spans.h"
#include "analysis/activity/store.h"

/* A span's @fields has the payload's size in this many low bits, and its offset in the others. */
#define SIZE_BITS 13

/* A description has at most this many fields, and this many characters of each value. */
#define DESCRIBED_FIELDS_MAX 4
#define DESCRIBED_VALUE_MAX 48

uint64_t spans_add_fields(Profile *profile, Payload payload)
{
	size_t size = MIN(payload.size, TRACK_CHUNK_SIZE);

	if (!size)
		return 0;
	return track_file_write(store_of(profile)->file, payload.bytes, size) << SIZE_BITS | size;
}

Payload span_payload(const Profile *profile, const Span *span)
{
	size_t size = span->fields & ((1 << SIZE_BITS) - 1);

	if (!size)
		return (Payload){ "", 0 };
	return (Payload){ track_file_read(store_of(profile)->file, span->fields >> SIZE_BITS, size),
			  size };
}

static void clear_field(void *field)
{
	g_free(((SpanField *)field)->name);
	g_free(((SpanField *)field)->value);
}

GArray *span_fields(const Profile *profile, const Span *span)
{
	GArray *fields = g_array_new(false, false, sizeof(SpanField));
	Payload payload = span_payload(profile, span);

	g_array_set_clear_func(fields, clear_field);
	for (PayloadField raw; payload_next(&payload, &raw);) {
		SpanField field = { g_utf8_make_valid(raw.name, -1),
				    g_utf8_make_valid(raw.value, -1), raw.is_number };

		g_array_append_val(fields, field);
	}
	return fields;
}

/* Quotes keep a value from passing for further fields. */
void span_field_append(const SpanField *field, GString *text)
{
	const char *at = field->value;
	bool is_quoted = !*at || strpbrk(at, " \"=");

	g_string_append_printf(text, "%s=%s", field->name, is_quoted ? "\"" : "");
	for (int count = 0; *at && count < DESCRIBED_VALUE_MAX; count++) {
		if (*at == '"')
			g_string_append_c(text, '\\');
		g_string_append_unichar(text, g_utf8_get_char(at));
		at = g_utf8_next_char(at);
	}
	g_string_append(text, *at ? "..." : "");
	g_string_append(text, is_quoted ? "\"" : "");
}

char *span_describe(const Profile *profile, const Span *span)
{
	g_autoptr(GArray) fields = span_fields(profile, span);
	GString *text = g_string_new(span->name);

	for_each_element(const SpanField *, field, fields) {
		if (field_index == DESCRIBED_FIELDS_MAX) {
			g_string_append(text, " ...");
			break;
		}
		span_field_append(field, g_string_append_c(text, ' '));
	}
	return g_string_free(text, false);
}
