/* Sorts the waiting for one lock by what its holders were doing meanwhile. */
#pragma once

#include "analysis/findings/finder.h"

typedef enum {
	DOING_IO,
	DOING_SLEEP,
	DOING_WAIT, /* For another lock or thread. */
	DOING_ALLOCATION,
	DOING_WORK,
	DOING_RUNNABLE, /* The holder, or the waiter that was next, had no CPU. */
	DOINGS
} Doing;

typedef struct {
	uint64_t ns;
	/* The rest describes its largest part. Any of the pointers may be NULL. */
	uint64_t largest_ns;
	const Stack *holder;
	const Stack *stack;
	const char *object;
	enum lock_kind kind;
	bool has_other_objects; /* Some of @ns was spent on another object than @object. */
} DoingTime;

typedef struct {
	const LockRow *row;
	uint64_t path_ns;     /* Its time on the critical path, without that of inner locks. */
	const PathLink *link; /* The largest wait for it on the path, or NULL. */
	uint64_t total_ns;    /* The sum of @doings, which is 0 if they are unknown. */
	uint64_t unknown_ns;  /* The waiting that is in none of them. */
	DoingTime doings[DOINGS];
} Holding;

/* Returns the innermost lock through which the path leads to @step, or NULL. */
const LockRow *step_lock(const PathStep *step);

/* Returns a table from each LockRow on the critical path to its Holding there. */
GHashTable *holdings_on_path(const Finder *finder);

/* Replaces the doings by those during all waits for the lock, on the path or not. */
void holding_count_all_waits(Holding *holding);
