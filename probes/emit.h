/* Emits weft:* events in such a way that a stuck LTTng daemon cannot hold up the drain for long. */
#pragma once

#include <stdbool.h>

#include "probes/origin.h"
#include "weft/clock.h"
#include "weft/record.h"

/* How long the channel of `weft record` makes an event wait for room. */
#define EMIT_BLOCKING_LIMIT_NS (500 * NS_PER_MS)

/* Whether any session wants weft:* events. */
bool emit_is_enabled(void);

/* Tells apart images that have the same pid because of exec, pid reuse or pid namespaces. */
static inline uint64_t emit_image_id(int32_t pid, uint64_t started)
{
	return started + ((uint64_t)pid << 42);
}

/* Emits a weft:lock_wait or weft:lock_wait_end event. Any thread may call it. */
void emit_wait_event(const struct origin *origin, const struct record *record);

/*
 * The drain brackets each of its events with these. While the consumer daemon is stuck, every event
 * would wait its full time and then be dropped anyway. So after a few slow events, emit_begin()
 * returns false for a while, and the drain skips its events.
 */
bool emit_begin(void);
void emit_end(void);

/* Whether events have ever been skipped for that reason. */
bool emit_has_skipped(void);
