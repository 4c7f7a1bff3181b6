/* Describes each kind of wait in one table, for the runtime, the drain and the analysis. */
#pragma once

#include <stdbool.h>

#include "weft/format.h"

struct wait_kind {
	char name[16]; /* As the reports and their JSON show it. */
	enum {
		ENDED_BY_WAKER,        /* Another thread posts or signals. */
		ENDED_BY_HOLDER,       /* It is a lock, and waiting for it is contention. */
		ENDED_BY_LAST_ARRIVAL, /* The last thread to arrive releases all the others. */
		ENDED_BY_EXIT,         /* The thread that is waited for exits. */
	} ended_by;
	bool is_for_thread; /* The address in a wait's record stands for a thread. */
	bool can_deadlock;  /* The thread that must act is known, so the wait can be in a cycle. */
	bool has_readers;   /* Several threads can hold it at once, to read. */
	bool keeps_wakeups; /* A wake-up that nobody is waiting for stays for a later waiter. */
	bool retakes_mutex; /* The waiter must lock a mutex again before it returns. */
};

/* A number that this version does not know is a wait called "other", which a waker ends. */
static inline const struct wait_kind *wait_kind_of(unsigned kind)
{
	static const struct wait_kind kinds[LOCK_KINDS + 1] = {
		[LOCK_MUTEX] = { "mutex", ENDED_BY_HOLDER, .can_deadlock = true },
		[LOCK_RWLOCK] = { "rwlock", ENDED_BY_HOLDER, .can_deadlock = true,
				  .has_readers = true },
		[LOCK_SPINLOCK] = { "spinlock", ENDED_BY_HOLDER, .can_deadlock = true },
		[LOCK_SEMAPHORE] = { "semaphore", ENDED_BY_WAKER, .keeps_wakeups = true },
		[LOCK_CONDITION] = { "condition", ENDED_BY_WAKER, .retakes_mutex = true },
		[LOCK_BARRIER] = { "barrier", .ended_by = ENDED_BY_LAST_ARRIVAL },
		[LOCK_JOIN] = { "join", ENDED_BY_EXIT, .is_for_thread = true,
				.can_deadlock = true },
		[LOCK_KINDS] = { "other", .ended_by = ENDED_BY_WAKER },
	};

	return &kinds[kind < LOCK_KINDS ? kind : LOCK_KINDS];
}

static inline bool wait_kind_has_holder(unsigned kind)
{
	return wait_kind_of(kind)->ended_by == ENDED_BY_HOLDER;
}

static inline bool wait_kind_is_for_thread(unsigned kind)
{
	return wait_kind_of(kind)->is_for_thread;
}
