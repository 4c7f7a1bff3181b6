/*
 * A futex does not say whether it is a lock. So the process writes every futex call to its ring
 * with the kind WAIT_FUTEX, and the drain gives it its real kind. These hints pass on what only the
 * process can know. They are in the status of a wait or a hand-off, and never reach the trace.
 *
 * A hand-off has the hints of the wait that it ends, and that wait's stack as its site.
 */
#pragma once

enum futex_hint {
	/* What the process has found out about the futex itself. */
	FUTEX_IS_LOCK = 1 << 0,
	FUTEX_IS_THREADS_EVENT = 1 << 1, /* It is no lock, and the futex belongs to the thread. */

	/* The arguments of the wait. */
	FUTEX_EXPECTS_ZERO = 1 << 2,
	FUTEX_EXPECTS_TWO = 1 << 3,
	FUTEX_HAS_BITSET = 1 << 4,

	/* Some wait has expected a value other than 0 in this word, which a semaphore's does not.
	 */
	FUTEX_HAS_STATES = 1 << 5,

	/* The thread's last wait had the same futex and stack, and it has not woken it since. */
	FUTEX_REPEATED = 1 << 6,

	/*
	 * The record is no hand-off. It says that a thread has given back a semaphore that it had
	 * waited for, and its site is the stack of that wait.
	 */
	FUTEX_GIVEN_BACK = 1 << 7,
};
