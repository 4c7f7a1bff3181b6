/*
 * Calls of instrumented functions, as the process leaves them in the arena.
 *
 * A path is a chain of calls from a thread's outermost instrumented function. All threads share one
 * table of them. In the profile and tick modes each thread counts in tallies of its own; in the
 * trace mode it writes every change of path to its ring.
 */
#pragma once

#include <stdbool.h>

#include "weft/bitmap.h"
#include "weft/record.h"

#define CALL_PATH_BITS 19
#define CALL_PATHS (1 << CALL_PATH_BITS)
#define CALL_CHUNKS 8192
#define CHUNK_TALLIES 64

/* Outside every instrumented function. */
#define CALL_PATH_NONE 0

/* A site is a stack of these three addresses. The last two lie inside a call instruction. */
enum {
	CALL_SITE_FUNCTION,
	CALL_SITE_HOOK,   /* The call of the enter hook. */
	CALL_SITE_CALLER, /* The call of the function, or of the one that it was inlined into. */
	CALL_SITE_DEPTH
};

struct call_path {
	uint64_t function;
	uint32_t site;
	uint32_t parent : 31;     /* Always a lower number. */
	uint32_t is_new_pair : 1; /* The parent's function calls this one nowhere further out. */
};

/* The calls that led from one path to another, and the time spent in the function itself. */
struct call_tally {
	uint32_t from : 31;
	uint32_t ticked : 1; /* @time is sampled nanoseconds of CPU time, and not elapsed ticks. */
	uint32_t path;
	uint64_t calls;
	uint64_t time;
};

struct call_chunk {
	uint32_t next; /* A chunk's number is its index plus one. */
	uint16_t owner;
	uint16_t used;
	struct call_tally tallies[CHUNK_TALLIES];
};

struct arena_thread_calls {
	/* The address of the tally that the time from @since on will go to. */
	uintptr_t current;
	uint64_t since;
	struct call_tally outside; /* Nobody reads it. */
	struct call_tally lost;    /* Calls that the tables had no room for. */
	uint32_t first_chunk;
	uint32_t deferred; /* Hooks that ran in a signal handler, and are not recorded yet. */
};

struct arena_calls {
	uint32_t mode; /* The latest that a hook has used. */
	uint32_t depth_limit;
	uint64_t shortest_ns;
	uint64_t ticks_per_1000_hooks; /* Take this many ticks. */
	uintptr_t chunks_address;
	uint32_t paths_used;
	uint64_t chunks_used[BITMAP_WORDS(CALL_CHUNKS)];
	uint32_t path_index[2 * CALL_PATHS];
	struct call_path paths[CALL_PATHS];
	struct call_chunk chunks[CALL_CHUNKS];
};

/*
 * The first word of an entry in a ring has the type, then the path that the thread is on
 * afterwards, then a number.
 */
enum call_entry_type {
	/* The number is the ticks since the last entry, and that is all. */
	CALL_ENTER = SUBJECT_FIRST_TYPE(SUBJECT_CALLS),
	CALL_EXIT,
	/* The number is the depth. Then come the time, and how much of it so far was weft's. */
	CALL_POSITION,
};

#define CALL_POSITION_WORDS 3
#define CALL_NUMBER_SHIFT (8 + CALL_PATH_BITS)
#define CALL_NUMBER_MAX (UINT64_MAX >> CALL_NUMBER_SHIFT)

static inline uint64_t call_entry(enum call_entry_type type, uint32_t path, uint64_t number)
{
	return number << CALL_NUMBER_SHIFT | path << 8 | type;
}

/* Ends a walk outwards even if the table is damaged. */
static inline uint32_t call_path_parent(const struct call_path *paths, uint32_t path)
{
	uint32_t parent = paths[path].parent;

	return parent < path ? parent : CALL_PATH_NONE;
}

/*
 * Returns the parent for a call of @function on @path. That is @path itself, unless recursion has
 * gone full circle: then it is the outermost path that ends in the same caller and, with this call,
 * has all the same pairs of caller and callee. So recursion of any depth takes a few paths, and
 * the time under each function and each pair stays exact.
 */
static inline uint32_t call_path_fold(const struct call_path *paths, uint32_t path,
				      uint64_t function)
{
	uint64_t caller = paths[path].function;

	for (uint32_t at = path, outer; at; at = outer) {
		outer = call_path_parent(paths, at);

		bool from_caller = paths[outer].function == caller;

		if (paths[at].is_new_pair && !(from_caller && paths[at].function == function))
			break;
		if (from_caller)
			path = outer;
	}
	return path;
}

static inline struct call_path call_path_make(const struct call_path *paths, uint32_t parent,
					      uint64_t function, uint32_t site)
{
	struct call_path path = { function, site, parent, true };

	for (uint32_t at = parent, outer; at && path.is_new_pair; at = outer) {
		outer = call_path_parent(paths, at);
		path.is_new_pair = paths[at].function != function ||
				   paths[outer].function != paths[parent].function;
	}
	return path;
}
