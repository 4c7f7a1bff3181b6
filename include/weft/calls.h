/*
 * The part of the arena that records the calls of instrumented functions.
 *
 * A path is a chain of calls that starts at a thread's outermost instrumented function. All threads
 * share one table of paths. In the profile and tick modes, each thread counts calls and time in its
 * own tallies. In the trace mode, it writes every change of path to its ring.
 *
 * In the profile mode, a tiny function's calls may be untimed; see runtime/calls/tiny-calls.h.
 */
#pragma once

#include <stdbool.h>

#include "weft/bitmap.h"
#include "weft/record.h"

/* Both tables go on in extents after their first entries. See weft/extents.h. */
#define CALL_PATH_BITS 24
#define CALL_PATHS (1 << CALL_PATH_BITS)
#define FIRST_CALL_PATHS (1 << 17)
#define CALL_CHUNKS (3 << 16)
#define FIRST_CALL_CHUNKS 2048
#define CHUNK_TALLIES 64

/* The path of a thread that is in no instrumented function. */
#define CALL_PATH_NONE 0

/* A call site is a stack of these three addresses. The last two lie inside call instructions. */
enum {
	CALL_SITE_FUNCTION,
	CALL_SITE_HOOK,   /* The call of the enter hook. */
	CALL_SITE_CALLER, /* The call of the function, or of the one that it was inlined into. */
	CALL_SITE_DEPTH
};

struct call_path {
	uint64_t function;
	uint32_t site;
	uint32_t parent : 31; /* It always has a lower number than this path. */
	/* Set if no outer part of the path has the same caller and callee. */
	uint32_t is_new_pair : 1;
};

struct arena_path {
	struct call_path path;
	uint32_t children[4]; /* See runtime/core/append-table.h. */
};

/* How far a call has come in proving that it is tiny. See runtime/calls/tiny-calls.c. */
struct call_trial {
	uint32_t time_before;     /* The low half of the tally's time when this round began. */
	uint32_t rounds_left;     /* How many more rounds it has to pass. */
	uint16_t calls_left;      /* In this round. */
	uint8_t has_timed_callee; /* In this round. */
	uint8_t has_passed;       /* Its calls are untimed now. */
	uint8_t has_ever_passed;
	uint8_t doubt;        /* It grows each time that an untimed call turns out to be slow. */
	uint8_t tiny_callees; /* How many of the paths under it have ever passed. */
};

/* Counts the calls that led from path @from to @path, and the time spent in the callee itself. */
struct call_tally {
	uint32_t from : 31;
	/* If set, @time is sampled CPU time in ns. Otherwise it is elapsed ticks. */
	uint32_t ticked : 1;
	uint32_t path;
	uint64_t calls; /* It does not include @untimed_calls. */
	uint64_t time;
	uint64_t untimed_calls;
	struct call_trial trial;
};

/* How much of a tally has been emitted. */
struct emitted_tally {
	uint64_t calls; /* With the untimed ones. */
	uint64_t time;
	uint64_t untimed_calls;
};

/* Each thread keeps its tallies in a linked list of these. */
struct call_chunk {
	uint32_t next;  /* The index of the next chunk plus one, or 0. */
	uint16_t owner; /* The index of the thread's slot. */
	uint16_t used;
	uintptr_t tallies_address; /* In the traced process. */
	struct call_tally tallies[CHUNK_TALLIES];
	struct emitted_tally emitted[CHUNK_TALLIES]; /* Only the drain uses these. */
};

/* A value of arena_thread_calls.asked_at: the drain has asked, and is about to store the time. */
#define CALL_ASKING 1

/* An untimed call that keeps the drain waiting for this long, 50 ms or so, is certainly slow. */
#define CALL_STUCK_TICKS(source) (clock_rough_hz(source) / 8)

struct arena_thread_calls {
	/* The address, in the traced process, of the tally that gets the time from @since on. */
	uintptr_t current;
	uint64_t since;
	/* The address of the innermost call's tally. Timed hooks do not keep it up to date. */
	uintptr_t innermost;
	/* When the drain asked the next untimed hook to read the clock, or 0 if one has done so. */
	uint64_t asked_at;
	uint8_t has_untimed_calls;
	struct call_tally outside; /* Takes the counts that are not wanted. It is never read. */
	struct call_tally lost;    /* Counts the calls that the tables had no room for. */
	uint32_t first_chunk;
	uint32_t deferred; /* How many hooks from signal handlers are still to be recorded. */
};

struct arena_calls {
	uint32_t mode; /* The calls_mode that a hook used most recently. */
	uint32_t depth_limit;
	uint64_t shortest_ns;
	uint64_t ticks_per_1000_hooks;
	uint64_t ticks_per_1000_untimed_hooks;
	/* The drain sets it while no session would record which calls are untimed. */
	uint8_t times_all;
	uint32_t paths_used;
	uint64_t chunks_used[BITMAP_WORDS(CALL_CHUNKS)];
	struct arena_path paths[FIRST_CALL_PATHS];
	struct call_chunk chunks[FIRST_CALL_CHUNKS];
};

/* From its lowest bit up, an entry's first word holds the type, the new path and a number. */
enum call_entry_type {
	/* These two are one word long. The number is the ticks since the previous entry. */
	CALL_ENTER = SUBJECT_FIRST_TYPE(SUBJECT_CALLS),
	CALL_EXIT,
	/*
	 * The number is the depth. Two more words give the time, and how many of the ticks just
	 * before it were weft's overhead.
	 */
	CALL_POSITION,
};

#define CALL_POSITION_WORDS 3
#define CALL_NUMBER_SHIFT (8 + CALL_PATH_BITS)
#define CALL_NUMBER_MAX (UINT64_MAX >> CALL_NUMBER_SHIFT)

static inline uint64_t call_entry(enum call_entry_type type, uint32_t path, uint64_t number)
{
	return number << CALL_NUMBER_SHIFT | path << 8 | type;
}

/* How the functions below reach a table of paths. @at must accept any number that the table has. */
struct call_paths {
	struct call_path (*at)(const void *table, uint32_t number);
	const void *table;
};

static inline struct call_path call_path_in_array(const void *array, uint32_t number)
{
	return ((const struct call_path *)array)[number];
}

/* A loop that follows parents always ends, even if the table is damaged. */
static inline uint32_t call_path_parent(struct call_path path, uint32_t number)
{
	return path.parent < number ? path.parent : CALL_PATH_NONE;
}

/*
 * Returns the parent path for a call of @function on @path. Normally that is @path itself. But if a
 * recursion has completed a cycle, it is the outermost path that ends in the same caller and that,
 * with this call added, has all the same pairs of caller and callee. So recursion of any depth
 * needs only a few paths, and the time under each function and each pair stays exact.
 */
static inline uint32_t call_path_fold(struct call_paths paths, uint32_t path, uint64_t function)
{
	struct call_path inner = paths.at(paths.table, path);
	uint64_t caller = inner.function;

	for (uint32_t at = path; at;) {
		at = call_path_parent(inner, at);

		struct call_path outer = paths.at(paths.table, at);
		bool from_caller = outer.function == caller;

		if (inner.is_new_pair && !(from_caller && inner.function == function))
			break;
		if (from_caller)
			path = at;
		inner = outer;
	}
	return path;
}

static inline struct call_path call_path_make(struct call_paths paths, uint32_t parent,
					      uint64_t function, uint32_t site)
{
	struct call_path path = { function, site, parent, true };
	struct call_path inner = paths.at(paths.table, parent);
	uint64_t caller = inner.function;

	for (uint32_t at = parent; at && path.is_new_pair;) {
		at = call_path_parent(inner, at);

		struct call_path outer = paths.at(paths.table, at);

		path.is_new_pair = inner.function != function || outer.function != caller;
		inner = outer;
	}
	return path;
}
