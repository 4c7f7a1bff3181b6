/*
 * The numbers that are written to a trace. Old traces must stay readable, so a value is never
 * changed or reused. docs/formats.md describes each one.
 */
#pragma once

#define FORMAT_VERSION 1

/* Deeper stacks keep their innermost frames. */
#define STACK_DEPTH_MAX 128

#define STACK_ID_NONE 0
#define STACK_ID_LOST 1 /* There was a stack, but the table was full. */
#define MODULE_ID_NONE 0

#define THREAD_NAME_SIZE 16

enum backend {
	BACKEND_RECORD = 0,
	BACKEND_DROPIN = 1,
};

enum lock_kind {
	LOCK_MUTEX = 0,
	LOCK_RWLOCK = 1,
	LOCK_SPINLOCK = 2,

	/* Nobody holds these, so waiting for them is not contention. */
	LOCK_SEMAPHORE = 3,
	LOCK_CONDITION = 4,
	LOCK_BARRIER = 5,
	LOCK_JOIN = 6,
	LOCK_KINDS
};

enum lock_flag {
	LOCK_READER = 1 << 0,
	LOCK_SHARED = 1 << 1,    /* The lock is shared between processes. */
	LOCK_TIMED = 1 << 2,     /* The wait has a deadline. */
	LOCK_TRIED = 1 << 3,     /* The lock was taken by a call that could not have blocked. */
	LOCK_BROADCAST = 1 << 4, /* The hand-off wakes every waiter. */
	LOCK_ABANDONED = 1 << 5, /* The holder has exited. */
	LOCK_INHERITED = 1 << 6, /* The holder may be a thread that a fork left behind. */
};

/* The status of a wait whose thread was cancelled. No call that waits returns this value. */
#define WAIT_CANCELLED 125

enum loss_cause {
	LOSS_RING_FULL = 0,
	LOSS_SIGNAL_HANDLER = 1,
	LOSS_THREAD_TABLE = 2,
	LOSS_STACK_TABLE = 3,
	LOSS_MODULE_TABLE = 4,
	LOSS_LAUNCH_TABLE = 5,
	LOSS_DURING_EXEC = 6,
	LOSS_ARENA_DAMAGED = 7,
	LOSS_TALLY_TABLE = 8,
	LOSS_ORDER_TABLE = 9,
	LOSS_SAMPLE_TABLE = 10,
	LOSS_CALL_TABLE = 11,
	LOSS_CPU_SAMPLE = 12,
	LOSS_PROCESS_MISSED = 13,
	LOSS_CAUSES
};

/* The ways in which a process starts a program or a child, which weft may or may not trace. */
enum launch_kind {
	LAUNCH_EXEC = 0,
	LAUNCH_EXEC_FAILED = 1,
	LAUNCH_SPAWN = 2,
	LAUNCH_UNTRACED_FORK = 3,
	LAUNCH_SHELL = 4, /* system() or popen(), which do not give the pid. */
	LAUNCH_FORK = 5,  /* A fork in the drop-in, whose session may not trace the child. */
};

enum end_reason {
	END_EXITED = 0, /* The process ended for any reason, including a signal. */
	END_EXECUTED = 1,
	END_DETACHED = 2, /* The recording ended first. */
};
