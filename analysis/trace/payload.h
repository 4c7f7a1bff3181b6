/*
 * The fields of one of the application's own events, as text.
 *
 * weft does not know these events, so it only shows and compares their values. A payload is a run
 * of fields. Each is a letter for its type, its name and a NUL, and then its value and a NUL.
 */
#pragma once

#include <stdbool.h>
#include <string.h>

/* A longer value is cut short, and the fields that do not fit in a payload are left out. */
#define PAYLOAD_VALUE_MAX 512
#define PAYLOAD_SIZE_MAX 2048

enum payload_type {
	PAYLOAD_NUMBER = 'n',
	PAYLOAD_TEXT = 't',
};

/* A payload is read from its front. */
typedef struct {
	const char *bytes;
	size_t size;
} Payload;

typedef struct {
	const char *name;
	const char *value; /* It need not be UTF-8. */
	bool is_number;
	Payload whole; /* The payload that has only this field. */
} PayloadField;

/* Takes the first field off the payload. Returns false if no whole field is left. */
static inline bool payload_next(Payload *payload, PayloadField *field)
{
	if (payload->size < 3)
		return false;

	const char *end = payload->bytes + payload->size;
	const char *name_end = memchr(payload->bytes + 1, '\0', payload->size - 1);
	const char *value_end = name_end ? memchr(name_end + 1, '\0', end - name_end - 1) : NULL;

	if (!value_end)
		return false;
	*field = (PayloadField){ payload->bytes + 1,
				 name_end + 1,
				 *payload->bytes == PAYLOAD_NUMBER,
				 { payload->bytes, value_end + 1 - payload->bytes } };
	*payload = (Payload){ value_end + 1, end - value_end - 1 };
	return true;
}

/* Returns the value of the field called @name, or NULL. */
static inline const char *payload_find(Payload payload, const char *name)
{
	for (PayloadField field; payload_next(&payload, &field);) {
		if (strcmp(field.name, name) == 0)
			return field.value;
	}
	return NULL;
}
