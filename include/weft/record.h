/*
 * What a thread writes to its ring. Times are in the arena's ticks there, and in nanoseconds once
 * the drain has passed them on.
 */
#pragma once

#include <stdint.h>

#include "weft/format.h"

enum record_type {
	/* These four are also the type numbers within a block. */
	RECORD_WAIT = 0,
	RECORD_WAIT_END = 1,
	RECORD_HANDOFF = 2,
	/*
	 * Supplies the holder for waiting that no ordinary hand-off could explain: the waiter came
	 * during the unlock itself, or the hold ended in a condition wait. The lock was released
	 * at some moment before this record's time.
	 */
	RECORD_LATE_HANDOFF = 3,

	RECORD_STALL,
	RECORD_PADDING, /* The rest of the segment is unused. */
};

enum record_flag {
	RECORD_IN_BURST = 1 << 0, /* Too frequent for an event of its own. */
	RECORD_EMITTED = 1 << 1,  /* The thread has sent it to the tracepoint itself. */
};

/*
 *             time       since              stack          site
 * wait        began      -                  the waiter's   where @holder took the lock
 * wait end    ended      began              -              -
 * hand-off    released   acquired, or 0     of the unlock  where the lock was taken
 * stall       ended      began              -              -
 */
struct record {
	uint8_t type;
	uint8_t flags;
	uint16_t lock_kind;
	uint32_t lock_module;
	uint64_t time;
	uint64_t since;
	uint64_t lock;
	uint32_t stack;
	uint32_t site;  /* A stack of one frame. */
	int32_t holder; /* The thread that the lock named as its owner, or 0. */
	int32_t status; /* What the call returned. */
};
