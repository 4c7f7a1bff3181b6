/*
 * The part of the arena that lists the file locks that the process holds. They are not in a
 * thread's list of holds, because such a lock belongs to the process: any thread may release it,
 * and it outlasts the thread that took it.
 */
#pragma once

#include <stdbool.h>

#include "weft/record.h"

#define ARENA_FILE_HOLDS 128

enum file_hold_state {
	FILE_HOLD_FREE,
	FILE_HOLD_CHANGING, /* One thread has the entry to itself. */
	FILE_HOLD_LIVE,
};

/* The bytes that a lock covers, and the descriptor through which it is taken. */
struct file_range {
	int32_t descriptor;
	bool is_flock; /* Locks of flock() and of fcntl() do not affect each other. */
	uint64_t file; /* A hash of the device and the inode. */
	int64_t first;
	int64_t last;
};

/* Says which file a lock is on. A thread writes it before it waits, once in each epoch. */
struct file_name_entry {
	uint8_t type;
	uint32_t generation;
	uint64_t first_byte;
	char path[112]; /* A longer one loses its beginning. */
};

struct arena_file_hold {
	uint32_t state;
	int32_t tid;
	uint32_t site;    /* The id of the stack that took it. */
	bool has_callers; /* That stack is whole, and not only its innermost frame. */
	uint64_t since;
	struct lock_identity lock;
	struct file_range range;
};

struct arena_file_holds {
	uint32_t used; /* The entries from this index on have never been used. */
	struct arena_file_hold entries[ARENA_FILE_HOLDS];
};
