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

	/* These go in the weft:sync_* events. The first four are locks. */
	LOCK_FUTEX = 7,
	LOCK_ONCE = 8,
	LOCK_FILE = 9,
	LOCK_STREAM = 10,
	WAIT_EVENT = 11, /* A futex that is known to be no lock: a future, a latch or a channel. */
	WAIT_FUTEX = 12, /* A futex that may or may not be a lock. */

	/* These go in weft:blocking_call and weft:blocked. */
	WAIT_INTERNAL_LOCK = 13, /* A lock that calls no exported function, such as malloc's. */
	WAIT_FILE = 14,
	WAIT_FSYNC = 15,
	WAIT_PIPE = 16,
	WAIT_SOCKET = 17,
	WAIT_DEVICE = 18,
	WAIT_POLL = 19,
	WAIT_SLEEP = 20,
	WAIT_CHILD = 21,
	WAIT_SIGNAL = 22,
	WAIT_IPC = 23,
	WAIT_PAGE_FAULT = 24,
	WAIT_STOPPED = 25,
	WAIT_SYSTEM_CALL = 26, /* Any other system call. */
	LOCK_KINDS
};

enum lock_flag {
	LOCK_READER = 1 << 0,
	LOCK_SHARED = 1 << 1,      /* The lock is shared between processes. */
	LOCK_TIMED = 1 << 2,       /* The wait has a deadline. */
	LOCK_TRIED = 1 << 3,       /* The lock was taken by a call that could not have blocked. */
	LOCK_BROADCAST = 1 << 4,   /* The hand-off wakes every waiter. */
	LOCK_ABANDONED = 1 << 5,   /* The holder has exited. */
	LOCK_INHERITED = 1 << 6,   /* The holder may be a thread that a fork left behind. */
	LOCK_HOLDS_OTHER = 1 << 7, /* The waiter holds a lock, other than its condition's mutex. */
	LOCK_GIVEN_BACK = 1 << 8,  /* It is no hand-off, but says that a semaphore is a lock. */
};

/* The status of a wait whose thread was cancelled. No call that waits returns this value. */
#define WAIT_CANCELLED 125

/* The flags of weft:blocking_call and weft:blocked. */
enum block_flag {
	BLOCK_TIMED_OUT = 1 << 0,
	BLOCK_HOLDS_LOCK = 1 << 1, /* The thread held a lock meanwhile. */
	BLOCK_OPEN_CALL = 1 << 2,  /* A wrapper has read the clock at its start, which is exact. */
	BLOCK_NONBLOCKING =
		1 << 3, /* Its pipe or socket has O_NONBLOCK, so it cannot have waited. */
};

/* Says which fields of a weft:thread_clocks event could be read. */
enum thread_clock {
	THREAD_CLOCK_RUNNING = 1 << 0,
	THREAD_CLOCK_RUNNABLE = 1 << 1,
	THREAD_CLOCK_SWITCHES = 1 << 2,
};

/* Why threads cannot be looked at from outside. */
enum look_obstacle {
	LOOK_NO_OBSTACLE = 0,
	LOOK_NO_PROC = 1,      /* /proc is missing, or does not show the process. */
	LOOK_FORBIDDEN = 2,    /* Yama or a security module refused, or it is not dumpable. */
	LOOK_SANDBOX = 3,      /* A seccomp filter might forbid the calls that it takes. */
	LOOK_NO_COLLECTOR = 4, /* The drop-in records alone. */
	LOOK_OBSTACLES
};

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
	LOSS_PATCH_PLAN = 14,
	LOSS_PATCHED_CALL = 15,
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
