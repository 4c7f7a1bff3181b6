#include "analysis/trace/event.h"

#include <string.h>

#include "analysis/trace/event-class.h"

struct field {
	const char *name;
	enum field_type type;
};

struct EventClass {
	Event event; /* Its raw member points back here. */
	char *strings;
	const char *boot_id;
	GArray *fields;

	/* These describe the event of this class that was read last. */
	const struct message_event *body;
	size_t size;
};

/* Returns the string at *@next and moves past it. At @end, all strings are empty. */
static const char *take_string(const char **next, const char *end)
{
	const char *string = *next;

	if (string >= end)
		return "";
	*next += strlen(string) + 1;
	return string;
}

EventClass *event_class_new(const struct message_class *body, size_t size)
{
	if (size <= sizeof *body || ((const char *)body)[size - 1] != '\0')
		return NULL;

	EventClass *class = g_new0(EventClass, 1);

	class->strings = g_memdup2(body->strings, size - sizeof *body);

	const char *next = class->strings;
	const char *end = next + size - sizeof *body;
	const char *name = take_string(&next, end);
	g_autofree char *host = g_utf8_make_valid(take_string(&next, end), -1);

	class->event = (Event){ .raw = class,
				.name = *name ? g_quark_from_string(name) : 0,
				.host = g_intern_string(host),
				.origin_ns = body->origin_ns,
				.trace = body->trace };
	class->boot_id = take_string(&next, end);
	class->fields = g_array_new(false, false, sizeof(struct field));
	for (const char *text; *(text = take_string(&next, end));)
		g_array_append_vals(class->fields, &(struct field){ text + 1, text[0] }, 1);
	return class;
}

void event_class_free(EventClass *class)
{
	g_array_unref(class->fields);
	g_free(class->strings);
	g_free(class);
}

const Event *event_class_read(EventClass *class, const struct message_event *body, size_t size)
{
	if (size < sizeof *body + class->fields->len * sizeof *body->values)
		return NULL;
	class->body = body;
	class->size = size;
	class->event.timestamp = body->timestamp;
	return &class->event;
}

/* Returns the index of the field, or -1. */
static int find(const EventClass *class, const char *name)
{
	for (unsigned i = 0; i < class->fields->len; i++) {
		const char *candidate = g_array_index(class->fields, struct field, i).name;

		if (candidate[0] == name[0] && strcmp(candidate, name) == 0)
			return (int)i;
	}
	return -1;
}

/* Returns all zeroes if the field is absent or of another type. */
static union field_value find_value(const EventClass *class, const char *name, enum field_type type)
{
	int index = find(class, name);

	if (index < 0 || g_array_index(class->fields, struct field, index).type != type)
		return (union field_value){ 0 };
	return class->body->values[index];
}

/* Points @bytes at a string or an array and returns its size, or returns 0. */
static size_t find_bytes(const EventClass *class, const char *name, enum field_type type,
			 const char **bytes)
{
	union field_value value = find_value(class, name, type);

	if ((size_t)value.offset + value.size > class->size)
		return 0;
	*bytes = (const char *)class->body + value.offset;
	return value.size;
}

Payload event_payload(const Event *event)
{
	Payload payload = { "", 0 };

	payload.size = find_bytes(event->raw, FIELD_PAYLOAD_NAME, FIELD_PAYLOAD, &payload.bytes);
	payload.size = MIN(payload.size, PAYLOAD_SIZE_MAX);
	return payload;
}

bool event_has(const Event *event, const char *field)
{
	return find(event->raw, field) >= 0;
}

uint64_t event_number(const Event *event, const char *field)
{
	return find_value(event->raw, field, FIELD_NUMBER).number;
}

const char *event_string(const Event *event, const char *field)
{
	const char *text;
	size_t size = find_bytes(event->raw, field, FIELD_STRING, &text);

	return size && text[size - 1] == '\0' ? text : "";
}

size_t event_numbers(const Event *event, const char *field, uint64_t *values, size_t capacity)
{
	const char *bytes;
	size_t count = find_bytes(event->raw, field, FIELD_NUMBERS, &bytes) / sizeof *values;

	count = MIN(count, capacity);
	if (count)
		memcpy(values, bytes, count * sizeof *values);
	return count;
}

uint64_t event_cpu(const Event *event)
{
	return ((const EventClass *)event->raw)->body->cpu;
}

const void *event_class_key(const Event *event)
{
	return event->raw;
}

char *event_boot_id(const Event *event)
{
	return g_utf8_make_valid(((const EventClass *)event->raw)->boot_id, -1);
}
