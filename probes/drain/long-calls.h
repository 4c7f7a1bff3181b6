/* Watches the calls of --calls=trace for one that takes too long, for --snapshot-on-call. */
#pragma once

#include "probes/drain/drain.h"

/* In a deeper recursion of watched functions, only the outer calls are timed. */
#define WATCHED_CALLS_MAX 8

#define CALL_LIMITS_MAX 32

struct watched_call {
	uint64_t deadline; /* It is UINT64_MAX once the call has been reported. */
	uint32_t depth;
};

struct watched_thread {
	uint32_t depth;
	uint32_t count;
	struct watched_call calls[WATCHED_CALLS_MAX];
};

struct long_calls {
	struct call_watcher watcher;          /* Its functions are NULL if no call is watched. */
	uint64_t limits[CALL_LIMITS_MAX + 1]; /* The distinct ones so far, after a 0. */
	uint8_t limit_of_path[CALL_PATHS];    /* An index plus one. It is 0 until it is needed. */
	struct watched_thread threads[ARENA_THREADS];
};

/* The thread in slot @index has entered @path. */
void long_calls_enter(struct drain *drain, int index, uint64_t time, uint32_t path);

void long_calls_leave(struct drain *drain, int index, uint64_t time);

/* The thread has left every call that is deeper than @depth. */
void long_calls_move(struct drain *drain, int index, uint64_t time, uint32_t depth);

/* Reports the calls that are so far overdue that they may never end. */
void long_calls_check(struct drain *drain, int index, bool has_ended);
