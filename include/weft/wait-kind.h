/* Describes each kind of wait in one table, for the runtime, the drain and the analysis. */
#pragma once

#include <stdbool.h>

#include "weft/format.h"

/* The reports add up blocked time in these groups. */
enum wait_group {
	WAIT_GROUP_LOCKS,
	WAIT_GROUP_THREADS, /* Waits for another thread or process to do something. */
	WAIT_GROUP_IO,
	WAIT_GROUP_SLEEP,
	WAIT_GROUP_OTHER,
	WAIT_GROUPS
};

struct wait_kind {
	char name[16]; /* As the reports and their JSON show it. */
	enum wait_group group;
	enum {
		ENDED_BY_WAKER,        /* Another thread posts, signals or writes. */
		ENDED_BY_HOLDER,       /* It is a lock, and waiting for it is contention. */
		ENDED_BY_LAST_ARRIVAL, /* The last thread to arrive releases all the others. */
		ENDED_BY_EXIT,         /* The thread or process that is waited for exits. */
		ENDED_BY_KERNEL,       /* A device or a timer ends it. */
	} ended_by;
	bool is_for_thread; /* The address in a wait's record stands for a thread. */
	bool can_deadlock;  /* The thread that must act is known, so the wait can be in a cycle. */
	bool has_readers;   /* Several threads can hold it at once, to read. */
	bool keeps_wakeups; /* A wake-up that nobody is waiting for stays for a later waiter. */
	bool retakes_mutex; /* The waiter must lock a mutex again before it returns. */
	bool spins;         /* The waiter stays on the CPU. */
	bool may_compute;   /* The call may be long because of the work that it does. */
};

/* A number that this version does not know is a wait called "other", which a waker ends. */
static inline const struct wait_kind *wait_kind_of(unsigned kind)
{
	static const struct wait_kind kinds[LOCK_KINDS + 1] = {
		[LOCK_MUTEX] = { "mutex", WAIT_GROUP_LOCKS, ENDED_BY_HOLDER, .can_deadlock = true },
		[LOCK_RWLOCK] = { "rwlock", WAIT_GROUP_LOCKS, ENDED_BY_HOLDER, .can_deadlock = true,
				  .has_readers = true },
		[LOCK_SPINLOCK] = { "spinlock", WAIT_GROUP_LOCKS, ENDED_BY_HOLDER,
				    .can_deadlock = true, .spins = true },
		[LOCK_SEMAPHORE] = { "semaphore", WAIT_GROUP_THREADS, ENDED_BY_WAKER,
				     .keeps_wakeups = true },
		[LOCK_CONDITION] = { "condition", WAIT_GROUP_THREADS, ENDED_BY_WAKER,
				     .retakes_mutex = true },
		[LOCK_BARRIER] = { "barrier", WAIT_GROUP_THREADS,
				   .ended_by = ENDED_BY_LAST_ARRIVAL },
		[LOCK_JOIN] = { "join", WAIT_GROUP_THREADS, ENDED_BY_EXIT, .is_for_thread = true,
				.can_deadlock = true },
		[LOCK_FUTEX] = { "futex lock", WAIT_GROUP_LOCKS, .ended_by = ENDED_BY_HOLDER },
		[LOCK_ONCE] = { "once", WAIT_GROUP_LOCKS, ENDED_BY_HOLDER, .can_deadlock = true },
		[LOCK_FILE] = { "file lock", WAIT_GROUP_LOCKS, ENDED_BY_HOLDER,
				.can_deadlock = true, .has_readers = true },
		[LOCK_STREAM] = { "stream lock", WAIT_GROUP_LOCKS, ENDED_BY_HOLDER,
				  .can_deadlock = true },
		[WAIT_EVENT] = { "event", WAIT_GROUP_THREADS, .ended_by = ENDED_BY_WAKER },
		[WAIT_FUTEX] = { "futex", WAIT_GROUP_THREADS, .ended_by = ENDED_BY_WAKER },
		[WAIT_INTERNAL_LOCK] = { "internal lock", WAIT_GROUP_LOCKS,
					 .ended_by = ENDED_BY_WAKER },
		[WAIT_FILE] = { "file", WAIT_GROUP_IO, ENDED_BY_KERNEL, .may_compute = true },
		[WAIT_FSYNC] = { "fsync", WAIT_GROUP_IO, ENDED_BY_KERNEL, .may_compute = true },
		[WAIT_PIPE] = { "pipe", WAIT_GROUP_IO, ENDED_BY_WAKER, .may_compute = true },
		[WAIT_SOCKET] = { "socket", WAIT_GROUP_IO, ENDED_BY_WAKER, .may_compute = true },
		[WAIT_DEVICE] = { "device", WAIT_GROUP_IO, ENDED_BY_KERNEL, .may_compute = true },
		[WAIT_POLL] = { "poll", WAIT_GROUP_IO, .ended_by = ENDED_BY_WAKER },
		[WAIT_SLEEP] = { "sleep", WAIT_GROUP_SLEEP, .ended_by = ENDED_BY_KERNEL },
		[WAIT_CHILD] = { "child", WAIT_GROUP_THREADS, .ended_by = ENDED_BY_EXIT },
		[WAIT_SIGNAL] = { "signal", WAIT_GROUP_THREADS, .ended_by = ENDED_BY_WAKER },
		[WAIT_IPC] = { "ipc", WAIT_GROUP_THREADS, .ended_by = ENDED_BY_WAKER },
		[WAIT_PAGE_FAULT] = { "page fault", WAIT_GROUP_IO, .ended_by = ENDED_BY_KERNEL },
		[WAIT_STOPPED] = { "stopped", WAIT_GROUP_OTHER, .ended_by = ENDED_BY_KERNEL },
		[WAIT_SYSTEM_CALL] = { "system call", WAIT_GROUP_OTHER, ENDED_BY_KERNEL,
				       .may_compute = true },
		[LOCK_KINDS] = { "other", WAIT_GROUP_OTHER, .ended_by = ENDED_BY_WAKER },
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

static inline const char *wait_group_name(enum wait_group group)
{
	static const char names[WAIT_GROUPS][8] = { "locks", "threads", "I/O", "sleep", "other" };

	return names[group];
}
