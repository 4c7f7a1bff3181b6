/*
 * What the decoder's child sends to the reader. A message is a header and then a body, whose
 * size is a multiple of eight bytes.
 */
#pragma once

#include <stdint.h>

/* Far more than an event that LTTng can write. */
#define MESSAGE_SIZE_MAX (256U << 20)

enum trace_message_kind {
	TRACE_MESSAGE_CLASS,     /* A struct message_class. They are numbered from 0. */
	TRACE_MESSAGE_EVENT,     /* A struct message_event. */
	TRACE_MESSAGE_DISCARDED, /* The number of events that LTTng dropped, or 0 if unknown. */
	TRACE_MESSAGE_DAMAGE,    /* A string: why a part of the trace cannot be read. */
	TRACE_MESSAGE_ERROR,     /* A string: why nothing can. */
};

struct message_header {
	uint32_t kind;
	uint32_t size; /* Of the body. */
};

enum field_type {
	FIELD_NUMBER = 'n',
	FIELD_STRING = 's',
	FIELD_NUMBERS = 'a',
	FIELD_OTHER = 'o',
};

/*
 * What the events of a class have in common. The strings are the event's name, the host's name,
 * the boot id, and then each field's type and name, as in "nvpid". An empty one ends the fields.
 */
struct message_class {
	int64_t origin_ns;
	char strings[];
};

/* A string is its bytes and a NUL, and an array has 64 bits for each number. */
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
