/* Sending weft:* events to LTTng without being at the mercy of its daemons. */
#pragma once

#include <stdbool.h>

#include "probes/origin.h"
#include "weft/clock.h"
#include "weft/record.h"

/* How long the channel of `weft record` makes an event wait for room. */
#define EMIT_BLOCKING_LIMIT_NS (500 * NS_PER_MS)

/* Whether any session wants them. */
bool emit_is_enabled(void);

/* Tells apart images that share a pid: across exec, reuse and pid namespaces. */
static inline uint64_t emit_image_id(int32_t pid, uint64_t started)
{
	return started + ((uint64_t)pid << 42);
}

/* Emits a wait or its end as a named event. Any thread may call it. */
void emit_wait_event(const struct origin *origin, const struct record *record);

/*
 * The drain brackets each of its events with these. While the consumer daemon is stuck, every
 * event would wait its full time and be dropped anyway, so for a while emit_begin() says no.
 */
bool emit_begin(void);
void emit_end(void);

/* Whether it ever came to that. */
bool emit_has_skipped(void);
