/*
 * The mutexes of abseil and TBB keep their own queues of waiters, and each waiter sleeps on a futex
 * of its own. This finds the mutex behind such a futex, so that all of its waiters and holders meet
 * at one address and it can be named.
 *
 * It goes by the libraries' structures, and so needs no symbols.
 */
#pragma once

#include "runtime/futex/futex.h"

struct queue_lock {
	uintptr_t address; /* The futex itself, unless a mutex was found. */
	unsigned flags;
	unsigned hints;
};

/* What one thread remembers between its waits. It starts as zeroes. */
struct queue_lock_cache {
	uintptr_t readable_page;
	uintptr_t mode_page;
	size_t depth; /* How many words below its parameters the last abseil mutex was found. */
};

/* Call it just before the wait, on the stack that makes it. Guard held. */
struct queue_lock queue_lock_find(const struct futex_call *call, struct queue_lock_cache *cache);
