#include "analysis/trace/encoder.h"

#include <string.h>

#include "analysis/trace/payload-encoder.h"
#include "analysis/trace/piece.h"
#include "analysis/trace/trace.h"
#include "config.h"

/* LTTng's count of discarded events can run backwards, which reads as some 2^63 events. */
#define DISCARDED_PLAUSIBLE_MAX (1ULL << 40)

/* An event has fields in two scopes: its payload, and then its contexts. */
#define SCOPES 2

struct field {
	enum field_type type;
	bool is_signed; /* This applies to the number, or to the elements of the array. */
	unsigned scope;
	uint64_t index;
	const PayloadLayout *layout; /* Only for FIELD_PAYLOAD. */
};

struct encoded_class {
	uint32_t number;
	bool has_clock;
	uint64_t since;    /* Events before this time are left out. */
	int64_t cpu_index; /* The index of cpu_id in the packet's context, or -1. */
	GArray *fields;
};

/* A child decodes one set of traces and then exits, so none of this is ever freed. */
static GHashTable *classes; /* bt_event_class -> struct encoded_class */
static GString *body;       /* The body of the message that is being built. */
static GString *payload;

/* Adds @size bytes to the body, padded with zeroes to a multiple of 8. Returns where they begin. */
static void *extend_body(size_t size)
{
	size_t start = body->len;

	g_string_set_size(body, start + ((size + 7) & ~(size_t)7));
	if (size % 8)
		memset(body->str + body->len - 8, 0, 8);
	return body->str + start;
}

static void send_body(Decoder *decoder, enum trace_message_kind kind)
{
	struct message_header header = { kind, MIN(body->len, UINT32_MAX) };

	decoder_write(decoder, &header, sizeof header);
	decoder_write(decoder, body->str, body->len);
	g_string_truncate(body, 0);
}

void encoder_init(void)
{
	classes = g_hash_table_new(NULL, NULL);
	body = g_string_new(NULL);
	payload = g_string_new(NULL);
}

void encoder_put_text(Decoder *decoder, enum trace_message_kind kind, const char *text)
{
	size_t size = strlen(text) + 1;

	memcpy(extend_body(size), text, size);
	send_body(decoder, kind);
}

static bool is_applications(const bt_event_class *class)
{
	const char *name = bt_event_class_get_name(class);

	return name && event_is_from_application(name);
}

static bool is_ours(const bt_event_class *class)
{
	return bt_event_class_get_name(class) && !is_applications(class);
}

static bool has_type(const bt_field_class *class, bt_field_class_type type)
{
	return bt_field_class_type_is(bt_field_class_get_type(class), type);
}

static struct field describe_field(const bt_field_class *class)
{
	bool is_array = has_type(class, BT_FIELD_CLASS_TYPE_ARRAY);
	const bt_field_class *number =
		is_array ? bt_field_class_array_borrow_element_field_class_const(class) : class;

	if (has_type(number, BT_FIELD_CLASS_TYPE_INTEGER))
		return (struct field){ is_array ? FIELD_NUMBERS : FIELD_NUMBER,
				       .is_signed = has_type(number,
							     BT_FIELD_CLASS_TYPE_SIGNED_INTEGER) };
	return (struct field){ .type = has_type(class, BT_FIELD_CLASS_TYPE_STRING) ? FIELD_STRING
										   : FIELD_OTHER };
}

static void add_string(GString *strings, const char *text)
{
	g_string_append_len(strings, text, (gssize)strlen(text) + 1);
}

static void add_fields(struct encoded_class *class, unsigned scope, const bt_field_class *structure,
		       GString *strings)
{
	uint64_t count = structure ? bt_field_class_structure_get_member_count(structure) : 0;

	for (uint64_t i = 0; i < count; i++) {
		const bt_field_class_structure_member *member =
			bt_field_class_structure_borrow_member_by_index_const(structure, i);
		struct field field = describe_field(
			bt_field_class_structure_member_borrow_field_class_const(member));

		field.scope = scope;
		field.index = i;
		g_array_append_val(class->fields, field);
		g_string_append_c(strings, field.type);
		add_string(strings, bt_field_class_structure_member_get_name(member));
	}
}

static int64_t find_cpu_field(const bt_stream_class *stream)
{
	const bt_field_class *context =
		bt_stream_class_borrow_packet_context_field_class_const(stream);
	uint64_t count = context ? bt_field_class_structure_get_member_count(context) : 0;

	for (uint64_t i = 0; i < count; i++) {
		const bt_field_class_structure_member *member =
			bt_field_class_structure_borrow_member_by_index_const(context, i);

		if (g_str_equal(bt_field_class_structure_member_get_name(member), "cpu_id") &&
		    has_type(bt_field_class_structure_member_borrow_field_class_const(member),
			     BT_FIELD_CLASS_TYPE_UNSIGNED_INTEGER))
			return (int64_t)i;
	}
	return -1;
}

static const char *host_name(const bt_trace *trace)
{
	const bt_value *host =
		bt_trace_borrow_environment_entry_value_by_name_const(trace, "hostname");

	return host && bt_value_is_string(host) ? bt_value_string_get(host) : "";
}

/* LTTng uses the boot id as its clock's UUID. The call depends on MIP_VERSION in graph.c. */
static char *read_boot_id(const bt_clock_class *clock)
{
#ifdef HAVE_BT_CLOCK_CLASS_GET_UID
	const char *uid = bt_clock_class_get_uid(clock);

	return g_strdup(uid && g_uuid_string_is_valid(uid) ? uid : "");
#else
	bt_uuid uuid = bt_clock_class_get_uuid(clock);
	GString *text = g_string_new(NULL);

	for (size_t i = 0; uuid && i < 16; i++)
		g_string_append_printf(text, "%s%02x", i >= 4 && i <= 10 && i % 2 == 0 ? "-" : "",
				       uuid[i]);
	return g_string_free(text, false);
#endif
}

/* A stream's name is the path of its first file. */
static uint64_t find_start(const bt_stream *stream)
{
	g_autofree char *trace = g_path_get_dirname(bt_stream_get_name(stream) ?: "");

	return piece_on_relay(trace) == RELAY_PIECE_NONE ? 0 : piece_complete_since(trace);
}

static struct encoded_class *put_class(Decoder *decoder, const bt_event *event)
{
	const bt_event_class *raw = bt_event_borrow_class_const(event);
	const bt_stream *stream = bt_event_borrow_stream_const(event);
	const bt_stream_class *stream_class = bt_stream_borrow_class_const(stream);
	const bt_clock_class *clock =
		bt_stream_class_borrow_default_clock_class_const(stream_class);
	const char *name = bt_event_class_get_name(raw);
	g_autofree char *boot_id = clock ? read_boot_id(clock) : g_strdup("");
	g_autoptr(GString) strings = g_string_new(NULL);
	struct encoded_class *class = g_new(struct encoded_class, 1);
	int64_t origin_ns = 0;

	*class = (struct encoded_class){
		.number = g_hash_table_size(classes),
		.has_clock =
			clock && bt_clock_class_cycles_to_ns_from_origin(clock, 0, &origin_ns) == 0,
		.since = find_start(stream),
		.cpu_index = find_cpu_field(stream_class),
		.fields = g_array_new(false, false, sizeof(struct field)),
	};
	bt_current_thread_clear_error();
	g_hash_table_insert(classes, (void *)raw, class);

	/* An event without a clock cannot be ours. It gets no name, so the parent skips it. */
	add_string(strings, class->has_clock && name ? name : "");
	add_string(strings, host_name(bt_stream_borrow_trace_const(stream)));
	add_string(strings, boot_id);
	if (is_ours(raw)) {
		add_fields(class, 0, bt_event_class_borrow_payload_field_class_const(raw), strings);
	} else {
		struct field whole = { .type = FIELD_PAYLOAD,
				       .layout = payload_layout_new(
					       bt_event_class_borrow_payload_field_class_const(
						       raw)) };

		g_array_append_val(class->fields, whole);
		g_string_append_c(strings, FIELD_PAYLOAD);
		add_string(strings, FIELD_PAYLOAD_NAME);
	}
	add_fields(class, 1,
		   bt_stream_class_borrow_event_common_context_field_class_const(stream_class),
		   strings);
	add_string(strings, "");

	struct message_class head = { origin_ns, (uintptr_t)bt_stream_borrow_trace_const(stream) };

	memcpy(extend_body(sizeof head), &head, sizeof head);
	memcpy(extend_body(strings->len), strings->str, strings->len);
	send_body(decoder, TRACE_MESSAGE_CLASS);
	return class;
}

static uint64_t read_number(const bt_field *field, bool is_signed)
{
	return is_signed ? (uint64_t)bt_field_integer_signed_get_value(field)
			 : bt_field_integer_unsigned_get_value(field);
}

static union field_value add_text(const bt_field *field)
{
	uint64_t length = bt_field_string_get_length(field);
	union field_value value = { .offset = body->len, .size = length + 1 };
	char *text = extend_body(length + 1);

	/* For an empty string, babeltrace 2.0 returns what the field held in an earlier event. */
	if (length)
		memcpy(text, bt_field_string_get_value(field), length);
	text[length] = '\0';
	return value;
}

static union field_value add_numbers(const bt_field *array, bool is_signed)
{
	uint64_t count = bt_field_array_get_length(array);
	union field_value value = { .offset = body->len, .size = count * sizeof(uint64_t) };
	uint64_t *numbers = extend_body(count * sizeof(uint64_t));

	for (uint64_t i = 0; i < count; i++)
		numbers[i] = read_number(
			bt_field_array_borrow_element_field_by_index_const(array, i), is_signed);
	return value;
}

static union field_value add_payload(const PayloadLayout *layout, const bt_field *structure)
{
	payload_encode(layout, structure, payload);

	union field_value value = { .offset = body->len, .size = payload->len };

	memcpy(extend_body(payload->len), payload->str, payload->len);
	return value;
}

static union field_value add_value(const struct field *field, const bt_field *scope)
{
	if (field->type == FIELD_PAYLOAD)
		return add_payload(field->layout, scope);

	const bt_field *raw =
		bt_field_structure_borrow_member_field_by_index_const(scope, field->index);

	switch (field->type) {
	case FIELD_NUMBER:
		return (union field_value){ read_number(raw, field->is_signed) };
	case FIELD_STRING:
		return add_text(raw);
	case FIELD_NUMBERS:
		return add_numbers(raw, field->is_signed);
	default:
		return (union field_value){ 0 };
	}
}

static uint32_t read_cpu(const bt_event *event, int64_t index)
{
	if (index < 0)
		return 0;

	const bt_field *context =
		bt_packet_borrow_context_field_const(bt_event_borrow_packet_const(event));

	return bt_field_integer_unsigned_get_value(
		bt_field_structure_borrow_member_field_by_index_const(context, index));
}

static void put_event(Decoder *decoder, const bt_message *message)
{
	const bt_event *event = bt_message_event_borrow_event_const(message);
	const bt_field *scopes[SCOPES] = { bt_event_borrow_payload_field_const(event),
					   bt_event_borrow_common_context_field_const(event) };

	const struct encoded_class *class =
		g_hash_table_lookup(classes, bt_event_borrow_class_const(event));

	if (!class)
		class = put_class(decoder, event);

	uint64_t timestamp = 0;

	if (class->has_clock)
		timestamp = bt_clock_snapshot_get_value(
			bt_message_event_borrow_default_clock_snapshot_const(message));
	if (timestamp < class->since)
		return;

	struct message_event *head =
		extend_body(sizeof *head + class->fields->len * sizeof(union field_value));

	*head = (struct message_event){ .class = class->number,
					.cpu = read_cpu(event, class->cpu_index),
					.timestamp = timestamp };
	for (unsigned i = 0; i < class->fields->len; i++) {
		const struct field *field = &g_array_index(class->fields, struct field, i);
		union field_value value = add_value(field, scopes[field->scope]);

		/* add_value() may have moved the body. */
		((struct message_event *)body->str)->values[i] = value;
	}
	send_body(decoder, TRACE_MESSAGE_EVENT);
}

static bool stream_has(const bt_stream *stream, bool (*matches)(const bt_event_class *class))
{
	const bt_stream_class *class = bt_stream_borrow_class_const(stream);

	for (uint64_t i = 0; i < bt_stream_class_get_event_class_count(class); i++) {
		if (matches(bt_stream_class_borrow_event_class_by_index_const(class, i)))
			return true;
	}
	return false;
}

/* Whose events were discarded is known only from the channel. @until may be NULL. */
static void put_discarded(Decoder *decoder, const bt_stream *stream, uint64_t count,
			  const bt_clock_snapshot *until)
{
	TraceDrop drop = { .count = count };

	if (stream_has(stream, is_ours)) {
		memcpy(extend_body(sizeof count), &count, sizeof count);
		send_body(decoder, TRACE_MESSAGE_DISCARDED);
	}
	if (!stream_has(stream, is_applications))
		return;
	if (until && bt_clock_snapshot_get_ns_from_origin(until, &drop.until_ns) != 0)
		bt_current_thread_clear_error();
	memcpy(extend_body(sizeof drop), &drop, sizeof drop);
	send_body(decoder, TRACE_MESSAGE_DROPPED);
}

static void put_discarded_events(Decoder *decoder, const bt_message *message)
{
	const bt_stream *stream = bt_message_discarded_events_borrow_stream_const(message);
	const bt_clock_snapshot *until = NULL;
	uint64_t count = 0;

	if (!bt_message_discarded_events_get_count(message, &count) ||
	    count > DISCARDED_PLAUSIBLE_MAX)
		count = 0;
	if (bt_stream_class_discarded_events_have_default_clock_snapshots(
		    bt_stream_borrow_class_const(stream)))
		until = bt_message_discarded_events_borrow_end_default_clock_snapshot_const(
			message);
	put_discarded(decoder, stream, count, until);
}

static void put_discarded_packets(Decoder *decoder, const bt_message *message)
{
	const bt_stream *stream = bt_message_discarded_packets_borrow_stream_const(message);
	const bt_clock_snapshot *until = NULL;

	if (bt_stream_class_discarded_packets_have_default_clock_snapshots(
		    bt_stream_borrow_class_const(stream)))
		until = bt_message_discarded_packets_borrow_end_default_clock_snapshot_const(
			message);
	put_discarded(decoder, stream, 0, until);
}

void encoder_put(Decoder *decoder, const bt_message *message)
{
	switch (bt_message_get_type(message)) {
	case BT_MESSAGE_TYPE_EVENT:
		put_event(decoder, message);
		break;
	case BT_MESSAGE_TYPE_DISCARDED_EVENTS:
		put_discarded_events(decoder, message);
		break;
	case BT_MESSAGE_TYPE_DISCARDED_PACKETS:
		put_discarded_packets(decoder, message);
		break;
	default:
		break;
	}
	bt_message_put_ref(message);
}
