#include "analysis/trace/payload-encoder.h"

#include <inttypes.h>
#include <math.h>

#include "analysis/trace/payload.h"

static enum payload_type append_value(const bt_field *field, GString *text);

static bool has_type(const bt_field *field, bt_field_class_type type)
{
	return bt_field_class_type_is(bt_field_get_class_type(field), type);
}

/* Most fields are small numbers, and printf would take a tenth of the time to read them. */
static void append_decimal(uint64_t number, GString *text)
{
	char digits[20];
	size_t first = sizeof digits;

	do
		digits[--first] = (char)('0' + number % 10);
	while (number /= 10);
	g_string_append_len(text, digits + first, (gssize)(sizeof digits - first));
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
	uint64_t number = is_signed ? (uint64_t)bt_field_integer_signed_get_value(field)
				    : bt_field_integer_unsigned_get_value(field);
	const char *label = find_label(field);

	if (label) {
		g_string_append(text, label);
		return PAYLOAD_TEXT;
	}
	if (bt_field_class_integer_get_preferred_display_base(bt_field_borrow_class_const(field)) ==
	    BT_FIELD_CLASS_INTEGER_PREFERRED_DISPLAY_BASE_HEXADECIMAL) {
		g_string_append_printf(text, "0x%" PRIx64, number);
		return PAYLOAD_TEXT;
	}
	if (is_signed && (int64_t)number < 0) {
		g_string_append_c(text, '-');
		number = -number;
	}
	append_decimal(number, text);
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

static void append_field(const char *name, const bt_field *field, GString *payload)
{
	size_t start = payload->len;

	g_string_append_c(payload, PAYLOAD_TEXT);
	g_string_append_len(payload, name, (gssize)strlen(name) + 1);

	size_t limit = payload->len + PAYLOAD_VALUE_MAX;
	enum payload_type type = append_value(field, payload);

	payload->str[start] = (char)type;
	g_string_truncate(payload, limit);
	g_string_append_c(payload, '\0');
	if (payload->len > PAYLOAD_SIZE_MAX)
		g_string_truncate(payload, start);
}

void payload_encode(const bt_field *structure, GString *payload)
{
	const bt_field_class *class = structure ? bt_field_borrow_class_const(structure) : NULL;
	uint64_t count = class ? bt_field_class_structure_get_member_count(class) : 0;

	g_string_truncate(payload, 0);
	for (uint64_t i = 0; i < count; i++) {
		const char *name = bt_field_class_structure_member_get_name(
			bt_field_class_structure_borrow_member_by_index_const(class, i));

		if (!is_sequence_length(name))
			append_field(
				name,
				bt_field_structure_borrow_member_field_by_index_const(structure, i),
				payload);
	}
}
