/*
 * Turns the records of futex calls into the waits and hand-offs that a user would count. It gives
 * each its kind, drops the calls that did not sleep, and joins the calls that one acquisition of a
 * lock makes into one wait. The lock drain passes the records here, and emits the results.
 */
#pragma once

#include "probes/drain/futex-class.h"

/* A thread's latest wait. Times are in ticks. */
struct drained_futex_wait {
	struct lock_identity lock;
	enum futex_class futex_class;
	uint64_t began;      /* The time of its first call. */
	uint64_t last_began; /* The time of its latest call. */
	uint64_t listed;     /* The time of a call that a checkpoint listed before it was read. */
};

/* It starts as zeroes. */
struct drain_futex {
	struct record held; /* It is emitted once the thread's next record is known. */
	bool has_held;
	struct drained_futex_wait waits[ARENA_THREADS];
	struct futex_classes classes;
};

/* @index is that of the thread's slot. Takes any lock record, so that their order is kept. */
void futex_drain_add(struct drain *drain, int index, struct record *record);

/* Call it after the thread's ring has been read. */
void futex_drain_end_thread(struct drain *drain, int index);

/* If @wait is a futex call that is still open, gives it the kind and the beginning of its wait. */
void futex_drain_describe_open(struct drain *drain, int index, struct record *wait);
