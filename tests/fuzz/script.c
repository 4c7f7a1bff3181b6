#include "tests/fuzz/script.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/trace/trace.h"

#define ORIGIN_NS 1700000000000000000

static char *const *script;

void script_set(char *const *lines)
{
	script = lines;
}

static const char *find(const Event *event, const char *field)
{
	size_t length = strlen(field);

	for (const char *at = event->raw; (at = strchr(at, ' '));) {
		if (strncmp(++at, field, length) == 0 && at[length] == '=')
			return at + length + 1;
	}
	return NULL;
}

bool event_has(const Event *event, const char *field)
{
	return find(event, field) != NULL;
}

uint64_t event_number(const Event *event, const char *field)
{
	const char *value = find(event, field);

	return value ? g_ascii_strtoull(value, NULL, 0) : 0;
}

/* Freed after the event, so that keeping one is caught. */
static GPtrArray *strings;

const char *event_string(const Event *event, const char *field)
{
	const char *value = find(event, field);

	if (!value || *value++ != '\'')
		return "";
	g_ptr_array_add(strings, g_strndup(value, strcspn(value, " ")));
	return strings->pdata[strings->len - 1];
}

/* The payload has every field of the line, and so the contexts too. */
Payload event_payload(const Event *event)
{
	g_auto(GStrv) words = g_strsplit(event->raw, " ", -1);
	GString *payload = g_string_new(NULL);

	for (char **word = words; *word; word++) {
		char *value = strchr(*word, '=');

		if (!value || payload->len + strlen(*word) + 2 > PAYLOAD_SIZE_MAX)
			continue;
		*value++ = '\0';
		g_string_append_printf(payload, "%c%s%c%s%c",
				       *value == '\'' ? PAYLOAD_TEXT : PAYLOAD_NUMBER, *word, '\0',
				       value + (*value == '\''), '\0');
	}

	Payload result = { payload->str, payload->len };

	g_ptr_array_add(strings, g_string_free(payload, false));
	return result;
}

size_t event_numbers(const Event *event, const char *field, uint64_t *values, size_t capacity)
{
	char *rest = (char *)find(event, field);
	size_t count = 0;

	for (; rest && count < capacity && g_ascii_isdigit(*rest); rest += *rest == ',')
		values[count++] = g_ascii_strtoull(rest, &rest, 0);
	return count;
}

uint64_t event_cpu(const Event *event)
{
	return event_number(event, "cpu_id");
}

const void *event_class_key(const Event *event)
{
	return event->host;
}

char *event_boot_id(const Event *event)
{
	return g_strdup(event->host);
}

static bool read_line(const char *line, const TraceSink *sink, GError **error)
{
	g_autofree char *name = g_strndup(line, strcspn(line, " "));
	G_GNUC_UNUSED g_autoptr(GPtrArray) own_strings = strings =
		g_ptr_array_new_with_free_func(g_free);
	Event event = {
		.raw = line,
		.name = g_quark_from_string(name),
		.timestamp = g_ascii_strtoull(line + strlen(name), NULL, 0),
		.origin_ns = ORIGIN_NS,
	};

	event.host = g_intern_string(event_has(&event, "elsewhere") ? "elsewhere" : "here");
	if (g_str_equal(name, "discarded")) {
		if (sink->discarded)
			sink->discarded(sink->data, (uint32_t)event.timestamp);
	} else if (g_str_equal(name, "dropped")) {
		if (sink->dropped)
			sink->dropped(sink->data,
				      &(TraceDrop){ event_number(&event, "count"),
						    (int64_t)(ORIGIN_NS + event.timestamp) });
	} else if (g_str_equal(name, "damaged")) {
		if (sink->damaged)
			sink->damaged(sink->data, "as the script says");
	} else {
		return sink->event(sink->data, &event, error);
	}
	return true;
}

bool trace_read(const char *const *folders, const TraceSink *sink, GError **error)
{
	unsigned count = g_strv_length((char **)script);
	g_autofree char *real_path = realpath(folders[0], NULL);

	if (real_path && g_str_has_suffix(real_path, ".old"))
		count /= 2;
	for (unsigned i = 0; i < count; i++) {
		if (!read_line(script[i], sink, error))
			return false;
	}
	return true;
}
