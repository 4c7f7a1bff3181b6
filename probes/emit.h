/* Emits weft:* events in such a way that a stuck LTTng daemon cannot hold up the drain for long. */
#pragma once

#include <stdbool.h>

#include "weft/arena.h"
#include "weft/clock.h"
#include "weft/patch.h"

/* How long the channel of `weft record` makes an event wait for room. */
#define EMIT_BLOCKING_LIMIT_NS (500 * NS_PER_MS)

/*
 * The fields that begin every weft:* event. LTTng's own timestamp and contexts describe the drain,
 * so only these say when, and in which thread, something happened in the program.
 */
struct origin {
	uint64_t time;
	uint64_t image;
	int32_t pid;
	int32_t tid;       /* 0 if the event concerns the whole process. */
	uint32_t sequence; /* Numbers the drain's events from 1. It is 0 in unnumbered ones. */
};

/* What a weft:lock_tally event carries: the growth of one tally since it was last emitted. */
struct tally_delta {
	struct lock_identity lock;
	uint32_t site;
	uint32_t buckets; /* How many entries of @durations and @counts are in use. */
	uint64_t failed_tries;
	uint64_t acquisitions;
	uint64_t held_ns;
	uint64_t longest_ns;
	uint64_t durations[TALLY_BUCKETS];
	uint32_t counts[TALLY_BUCKETS];
};

/* Whether any session wants weft:* events. */
bool emit_is_enabled(void);

/* Whether any session wants weft:call_untimed. */
bool emit_wants_untimed_calls(void);

/* Tells apart images that have the same pid because of exec, pid reuse or pid namespaces. */
static inline uint64_t emit_image_id(int32_t pid, uint64_t started)
{
	return started + ((uint64_t)pid << 42);
}

/* Emits the event of a wait's beginning or end. Any thread may call it. */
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
