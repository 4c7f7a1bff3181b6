#include "analysis/trace/payload-encoder.h"

#include <inttypes.h>
#include <math.h>

#include "analysis/for-each.h"
#include "analysis/trace/payload.h"

struct member {
	uint64_t index;
	GString *heading; /* A letter for the type, the name, and its NUL. */
	bool is_decimal;  /* It is an integer that is shown in decimal, as most are. */
	bool is_signed;
};

static enum payload_type append_value(const bt_field *field, GString *text);

static bool has_type(const bt_field *field, bt_field_class_type type)
{
	return bt_field_class_type_is(bt_field_get_class_type(field), type);
}

/* Most fields are small numbers, and printf would take a tenth of the time to read them. */
static void append_decimal(uint64_t number, bool is_signed, GString *text)
{
	bool is_negative = is_signed && (int64_t)number < 0;
	char digits[sizeof "-18446744073709551615"];
	size_t first = sizeof digits;

	number = is_negative ? -number : number;
	do
		digits[--first] = (char)('0' + number % 10);
	while (number /= 10);
	if (is_negative)
		digits[--first] = '-';
	g_string_append_len(text, digits + first, (gssize)(sizeof digits - first));
}

static bool is_hexadecimal(const bt_field_class *integer)
{
	return bt_field_class_integer_get_preferred_display_base(integer) ==
	       BT_FIELD_CLASS_INTEGER_PREFERRED_DISPLAY_BASE_HEXADECIMAL;
}

static uint64_t read_integer(const bt_field *field, bool is_signed)
{
	return is_signed ? (uint64_t)bt_field_integer_signed_get_value(field)
			 : bt_field_integer_unsigned_get_value(field);
}

/* Returns the label of an enumeration's value, or NULL. */
static const char *find_label(const bt_field *field)
{
	bt_field_class_enumeration_mapping_label_array labels = NULL;
	uint64_t count = 0;

	if (has_type(field, BT_FIELD_CLASS_TYPE_SIGNED_ENUMERATION))
		bt_field_enumeration_signed_get_mapping_labels(field, &labels, &count);
	else if (has_type(field, BT_FIELD_CLASS_TYPE_UNSIGNED_ENUMERATION))
		bt_field_enumeration_unsigned_get_mapping_labels(field, &labels, &count);
	return count ? labels[0] : NULL;
}

static enum payload_type append_integer(const bt_field *field, GString *text)
{
	bool is_signed = has_type(field, BT_FIELD_CLASS_TYPE_SIGNED_INTEGER);
	uint64_t number = read_integer(field, is_signed);
	const char *label = find_label(field);

	if (label) {
		g_string_append(text, label);
		return PAYLOAD_TEXT;
	}
	if (is_hexadecimal(bt_field_borrow_class_const(field))) {
		g_string_append_printf(text, "0x%" PRIx64, number);
		return PAYLOAD_TEXT;
	}
	append_decimal(number, is_signed, text);
	return PAYLOAD_NUMBER;
}

static enum payload_type append_real(double number, const char *format, GString *text)
{
	char digits[G_ASCII_DTOSTR_BUF_SIZE];

	g_string_append(text, g_ascii_formatd(digits, sizeof digits, format, number));
	return isfinite(number) ? PAYLOAD_NUMBER : PAYLOAD_TEXT;
}

static void append_array(const bt_field *array, GString *text)
{
	size_t limit = text->len + PAYLOAD_VALUE_MAX;

	g_string_append_c(text, '[');
	for (uint64_t i = 0; i < bt_field_array_get_length(array) && text->len < limit; i++) {
		if (i)
			g_string_append_c(text, ',');
		append_value(bt_field_array_borrow_element_field_by_index_const(array, i), text);
	}
	g_string_append_c(text, ']');
}

static enum payload_type append_value(const bt_field *field, GString *text)
{
	if (has_type(field, BT_FIELD_CLASS_TYPE_INTEGER))
		return append_integer(field, text);
	if (has_type(field, BT_FIELD_CLASS_TYPE_SINGLE_PRECISION_REAL))
		return append_real(bt_field_real_single_precision_get_value(field), "%.7g", text);
	if (has_type(field, BT_FIELD_CLASS_TYPE_DOUBLE_PRECISION_REAL))
		return append_real(bt_field_real_double_precision_get_value(field), "%.15g", text);
	if (has_type(field, BT_FIELD_CLASS_TYPE_ARRAY)) {
		append_array(field, text);
	} else if (!has_type(field, BT_FIELD_CLASS_TYPE_STRING)) {
		g_string_append_c(text, '?');
	} else if (bt_field_string_get_length(field)) {
		const char *value = bt_field_string_get_value(field);

		g_string_append_len(text, value, (gssize)strnlen(value, PAYLOAD_VALUE_MAX));
	}
	return PAYLOAD_TEXT;
}

/* LTTng puts a field like "_items_length" before each sequence. */
static bool is_sequence_length(const char *name)
{
	return name[0] == '_' && g_str_has_suffix(name, "_length");
}

PayloadLayout *payload_layout_new(const bt_field_class *structure)
{
	uint64_t count = structure ? bt_field_class_structure_get_member_count(structure) : 0;
	PayloadLayout *layout = g_array_new(false, false, sizeof(struct member));

	for (uint64_t i = 0; i < count; i++) {
		const bt_field_class_structure_member *raw =
			bt_field_class_structure_borrow_member_by_index_const(structure, i);
		const bt_field_class *class =
			bt_field_class_structure_member_borrow_field_class_const(raw);
		const char *name = bt_field_class_structure_member_get_name(raw);
		bt_field_class_type type = bt_field_class_get_type(class);
		struct member member = { .index = i,
					 .is_signed = type == BT_FIELD_CLASS_TYPE_SIGNED_INTEGER };

		if (is_sequence_length(name))
			continue;
		member.is_decimal =
			(member.is_signed || type == BT_FIELD_CLASS_TYPE_UNSIGNED_INTEGER) &&
			!is_hexadecimal(class);
		member.heading = g_string_append_c(g_string_new(NULL), PAYLOAD_NUMBER);
		g_string_append_len(member.heading, name, (gssize)strlen(name) + 1);
		g_array_append_val(layout, member);
	}
	return layout;
}

static void append_field(const struct member *member, const bt_field *field, GString *payload)
{
	size_t start = payload->len;

	g_string_append_len(payload, member->heading->str, (gssize)member->heading->len);
	if (member->is_decimal) {
		append_decimal(read_integer(field, member->is_signed), member->is_signed, payload);
	} else {
		size_t limit = payload->len + PAYLOAD_VALUE_MAX;
		enum payload_type type = append_value(field, payload);

		payload->str[start] = (char)type;
		g_string_truncate(payload, limit);
	}
	g_string_append_c(payload, '\0');
	if (payload->len > PAYLOAD_SIZE_MAX)
		g_string_truncate(payload, start);
}

void payload_encode(const PayloadLayout *layout, const bt_field *structure, GString *payload)
{
	g_string_truncate(payload, 0);
	for_each_element(const struct member *, member, layout)
		append_field(member,
			     bt_field_structure_borrow_member_field_by_index_const(structure,
										   member->index),
			     payload);
}
