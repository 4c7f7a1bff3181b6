/*
 * What a thread writes to its ring. Times are in the arena's ticks there, and in nanoseconds once
 * the drain has passed them on.
 */
#pragma once

#include <stdint.h>

#include "weft/format.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "a record starts with its type");

/*
 * An entry is a whole number of 64-bit words, within one segment. The low byte of the first word is
 * its type, and the upper half of that byte its subject. Locks have a struct record; the other
 * subjects lay out their entries in their own headers.
 */
enum subject {
	SUBJECT_LOCKS,
	SUBJECT_HEAP,
	SUBJECT_CALLS,
	SUBJECT_CPU,
	SUBJECTS
};

#define SUBJECT_FIRST_TYPE(subject) ((subject) << 4)
#define entry_subject(word) ((uint8_t)(word) >> 4)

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
	RECORD_PADDING,     /* The rest of the segment is unused. */
	RECORD_THREAD_NAME, /* A struct naming. */
};

/* Puts a thread that was given a name in the trace, even if it goes on to record nothing. */
struct name_entry {
	uint8_t type;
	int32_t tid;
	char name[THREAD_NAME_SIZE];
};

enum record_flag {
	RECORD_IN_BURST = 1 << 0, /* Too frequent for an event of its own. */
	RECORD_EMITTED = 1 << 1,  /* The thread has sent it to the tracepoint itself. */
};

/* Beside the lock's flags in a hold, and never in a trace; see runtime/locks/lock-site.h. */
#define HOLD_OUTER_IS_STACK (1 << 7)

/* Which lock, and how it is used. */
struct lock_identity {
	uint64_t address;
	uint32_t module;
	uint32_t init_site; /* The site that initialized it. */
	/* Tells apart the locks at one address; for a shared one, names it in every process. */
	uint32_t generation;
	uint16_t kind;
	uint16_t flags;
};

/*
 *             time       since              stack                site
 * wait        began      -                  the waiter's         where @holder took the lock
 * wait end    ended      began              a condition wait's   -
 * hand-off    released   acquired, or 0     of the unlock        where the lock was taken
 * stall       ended      began              -                    -
 *
 * A post or a signal is a hand-off too. A hand-off has no module or birth. Its @holder is 0,
 * unless the lock was taken by another thread than the one that released it.
 */
struct record {
	uint8_t type;
	uint8_t flags;
	int16_t status; /* What the call returned. */
	int32_t holder; /* The thread that the lock named as its owner, or 0. */
	uint64_t time;
	uint64_t since;
	uint32_t stack;
	uint32_t site;
	struct lock_identity lock;
};
