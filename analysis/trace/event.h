/*
 * Gives access to one event of a trace, which is valid until the next event is read.
 *
 * Fields are found by name, first in the payload and then in the contexts, because events of one
 * name can have several layouts. The trace is untrusted, so a field that is absent or of another
 * type reads as zero or empty.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "analysis/trace/payload.h"

typedef struct {
	const void *raw; /* Private to the functions below. */
	GQuark name;
	const char *host;   /* Interned. */
	uint64_t timestamp; /* On the host's monotonic clock, as weft's own times are. */
	int64_t origin_ns;  /* The time from the Unix epoch to that clock's zero. */
	/* Identifies the CTF trace. Its chunks and snapshots share it, but two sessions never do.
	 */
	uint64_t trace;
} Event;

/* Whether events of this name are the application's own, and not weft's or LTTng-UST's. */
static inline bool event_is_from_application(const char *name)
{
	return !g_str_has_prefix(name, "weft:") &&
	       (!g_str_has_prefix(name, "lttng_ust_") || g_str_has_prefix(name, "lttng_ust_trace"));
}

/* Returns the fields of such an event. The functions below find only its contexts. */
Payload event_payload(const Event *event);

bool event_has(const Event *event, const char *field);

/* A signed field is sign-extended. */
uint64_t event_number(const Event *event, const char *field);

/* Returns the bytes as they were recorded, which need not be UTF-8. */
const char *event_string(const Event *event, const char *field);

/* Copies up to @capacity elements of an array of numbers, and returns how many. */
size_t event_numbers(const Event *event, const char *field, uint64_t *values, size_t capacity);

/* Returns an array of bytes in lower-case hex. The caller frees it. */
char *event_hex(const Event *event, const char *field);

/* Returns the number of the CPU whose buffer received the event. */
uint64_t event_cpu(const Event *event);

/*
 * Returns the host's boot id, as in /proc/sys/kernel/random/boot_id, or "" if the trace has none.
 * It tells apart two machines of one name. The caller frees it.
 */
char *event_boot_id(const Event *event);

/* Returns a cheap key that all events of one class share. They have the same host and boot id. */
const void *event_class_key(const Event *event);
