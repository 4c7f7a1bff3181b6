/*
 * The entries that a thread writes to its ring, and the lock records among them. Times are in ticks
 * while they are in the ring, and in nanoseconds once the drain has emitted them.
 */
#pragma once

#include <stdint.h>

#include "weft/format.h"
#include "weft/wait-kind.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "a record starts with its type");

/*
 * An entry is a whole number of 64-bit words, and never crosses the end of a segment. Its first
 * byte is its type, and the upper four bits of that byte are its subject. Locks use struct record.
 * The other subjects define their entries in their own headers.
 */
enum subject {
	SUBJECT_LOCKS,
	SUBJECT_HEAP,
	SUBJECT_CALLS,
	SUBJECT_CPU,
	SUBJECT_BLOCKING,
	SUBJECT_MEMORY,
	SUBJECTS
};

#define SUBJECT_FIRST_TYPE(subject) ((subject) << 4)
#define entry_subject(word) ((uint8_t)(word) >> 4)

enum record_type {
	/* The first four have the same numbers in a weft:lock_block. */
	RECORD_WAIT = 0,
	RECORD_WAIT_END = 1,
	RECORD_HANDOFF = 2,
	/*
	 * Names the holder for a wait that no ordinary hand-off covers: either the waiter arrived
	 * during the unlock itself, or the hold ended in a condition wait. The lock was released at
	 * some moment before this record's time.
	 */
	RECORD_LATE_HANDOFF = 3,

	RECORD_STALL,       /* weft itself delayed the thread. */
	RECORD_PADDING,     /* The rest of the segment is unused. */
	RECORD_THREAD_NAME, /* The entry is a struct name_entry. */
	RECORD_FILE_NAME,   /* The entry is a struct file_name_entry. */
};

/* Puts the name that a thread was given in the trace, even if the thread records nothing else. */
struct name_entry {
	uint8_t type;
	int32_t tid;
	char name[THREAD_NAME_SIZE];
};

enum record_flag {
	RECORD_IN_BURST = 1 << 0, /* The thread waits too often for each wait to get an event. */
	RECORD_EMITTED = 1 << 1,  /* The thread has already emitted the event itself. */
	RECORD_SYNC = 1 << 2,     /* It belongs in the weft:sync_* events, whatever its kind. */
};

/* A flag of holds only: arena_hold.outer is a stack id. It is never written to a trace. */
#define HOLD_OUTER_IS_STACK (1 << 7)

/* Identifies a lock, and says how it is being used. */
struct lock_identity {
	uint64_t address;
	uint32_t module;
	uint32_t init_site; /* The id of the stack that initialized it. */
	/*
	 * Distinguishes the locks that follow one another at an address. For a process-shared lock,
	 * it is instead a number that identifies the lock in every process.
	 */
	uint32_t generation;
	uint16_t kind;
	uint16_t flags;
};

/*
 * The meaning of some members depends on the type:
 *
 *	          time       since            stack               site
 *	wait      began      -                the waiter's        where @holder took the lock
 *	wait end  ended      began            the waiter's        -
 *	hand-off  released   acquired, or 0   the unlock's        where the lock was taken
 *	stall     ended      began            -                   -
 *	retake    locked     the deadline     -                   -
 *
 * A semaphore's post and a condition's signal are hand-offs too. In a hand-off, the lock has no
 * module or init site, and @holder is 0 unless one thread took the lock and another released it.
 *
 * A retake says that the thread's condition wait, which is about to end, may have had to wait for
 * its mutex. Its since is 0 unless it timed out, and in a ring counts nanoseconds back from @time.
 */
struct record {
	uint8_t type;
	uint8_t flags;
	int16_t status; /* What the call returned. */
	int32_t holder; /* The thread that the lock named as its owner, or 0. */
	uint64_t time;
	union {
		uint64_t since;
		/* In a slot's open wait for a condition: the mutex that it must retake, or 0. */
		uint64_t mutex;
	};
	uint32_t stack;
	uint32_t site;
	struct lock_identity lock;
};

/* Whether only the weft:sync_* events carry this kind of wait. */
static inline bool lock_kind_is_sync(unsigned kind)
{
	return kind > LOCK_JOIN;
}

/* Whether the record would be missing with --waits=off. It then goes in a weft:sync_* event. */
static inline bool record_is_sync(const struct record *record)
{
	return lock_kind_is_sync(record->lock.kind) || record->flags & RECORD_SYNC;
}

/* A retake is written as a wait for a mutex that is in the weft:sync_* events. */
static inline bool record_is_retake(const struct record *record)
{
	return record->type == RECORD_WAIT && record->lock.kind == LOCK_MUTEX &&
	       record->flags & RECORD_SYNC;
}
