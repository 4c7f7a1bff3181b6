/*
 * Defines the messages that the decoder's child sends to the parent. A message is a header and then
 * a body, whose size is a multiple of eight bytes.
 */
#pragma once

#include <stdint.h>

/* This is far more than any event that LTTng can write. */
#define MESSAGE_SIZE_MAX (256U << 20)

enum trace_message_kind {
	TRACE_MESSAGE_CLASS,     /* A struct message_class. Classes are numbered from 0. */
	TRACE_MESSAGE_EVENT,     /* A struct message_event. */
	TRACE_MESSAGE_DISCARDED, /* The number of events that LTTng dropped, or 0 if unknown. */
	TRACE_MESSAGE_DROPPED,   /* A TraceDrop. */
	TRACE_MESSAGE_DAMAGE,    /* A string: why a part of the trace cannot be read. */
	TRACE_MESSAGE_ERROR,     /* A string: why nothing can be read. */
};

struct message_header {
	uint32_t kind;
	uint32_t size; /* Of the body. */
};

enum field_type {
	FIELD_NUMBER = 'n',
	FIELD_STRING = 's',
	FIELD_NUMBERS = 'a',
	FIELD_PAYLOAD = 'p', /* All the fields of one of the application's events. See payload.h. */
	FIELD_OTHER = 'o',
};

/* No field of a real event can have this name. */
#define FIELD_PAYLOAD_NAME "*"

/*
 * Describes a class of events. The strings are the event's name, the host's name, the boot id, and
 * then each field's type and name, as in "nvpid". An empty string ends the fields.
 */
struct message_class {
	int64_t origin_ns;
	uint64_t trace; /* As in an Event. */
	char strings[];
};

/* A number is stored in place. A string (with its NUL) or an array (of 64-bit numbers) is not. */
union field_value {
	uint64_t number;
	struct {
		uint32_t offset; /* From the start of the body. */
		uint32_t size;   /* In bytes. */
	};
};

/* The strings and the arrays follow the values. */
struct message_event {
	uint32_t class;
	uint32_t cpu;
	uint64_t timestamp;
	union field_value values[];
};
