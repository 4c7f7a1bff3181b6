#include "analysis/trace/event.h"

#include <babeltrace2/babeltrace.h>

static const bt_field *member(const bt_field *structure, const char *name)
{
	return structure ? bt_field_structure_borrow_member_field_by_name_const(structure, name)
			 : NULL;
}

static const bt_field *find(const Event *event, const char *name)
{
	const bt_field *field = member(bt_event_borrow_payload_field_const(event->raw), name);

	return field ? field : member(bt_event_borrow_common_context_field_const(event->raw), name);
}

static bool is(const bt_field *field, bt_field_class_type type)
{
	return field && bt_field_class_type_is(bt_field_get_class_type(field), type);
}

static uint64_t number(const bt_field *field)
{
	if (is(field, BT_FIELD_CLASS_TYPE_UNSIGNED_INTEGER))
		return bt_field_integer_unsigned_get_value(field);
	if (is(field, BT_FIELD_CLASS_TYPE_SIGNED_INTEGER))
		return bt_field_integer_signed_get_value(field);
	return 0;
}

bool event_has(const Event *event, const char *field)
{
	return find(event, field) != NULL;
}

uint64_t event_number(const Event *event, const char *field)
{
	return number(find(event, field));
}

const char *event_string(const Event *event, const char *field)
{
	const bt_field *text = find(event, field);

	/* For an empty string, babeltrace 2.0 returns what the field held in an earlier event. */
	if (!is(text, BT_FIELD_CLASS_TYPE_STRING) || bt_field_string_get_length(text) == 0)
		return "";
	return bt_field_string_get_value(text);
}

size_t event_numbers(const Event *event, const char *field, uint64_t *values, size_t capacity)
{
	const bt_field *array = find(event, field);
	size_t count = is(array, BT_FIELD_CLASS_TYPE_ARRAY) ? bt_field_array_get_length(array) : 0;

	count = MIN(count, capacity);
	for (size_t i = 0; i < count; i++)
		values[i] = number(bt_field_array_borrow_element_field_by_index_const(array, i));
	return count;
}

uint64_t event_cpu(const Event *event)
{
	const bt_stream_class *stream =
		bt_stream_borrow_class_const(bt_event_borrow_stream_const(event->raw));

	if (!bt_stream_class_supports_packets(stream))
		return 0;

	const bt_packet *packet = bt_event_borrow_packet_const(event->raw);

	return number(member(bt_packet_borrow_context_field_const(packet), "cpu_id"));
}
