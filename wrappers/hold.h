/* The beginning and the end of a hold, as the wrappers of mutexes and conditions share them. */
#pragma once

#include "runtime/contention.h"
#include "runtime/guard.h"
#include "runtime/holds.h"
#include "runtime/waiters.h"

/* The clock is read only for a lock that somebody waits for. */
static inline uint64_t hold_time(uint64_t look, const void *lock)
{
	return waiters_present(look, lock) ? process_now() : 0;
}

/* The calling thread has just taken @lock. */
static inline void hold_begin(const void *lock, uintptr_t caller, uint64_t since)
{
	struct guard guard;

	/* Entering the guard is what gets a thread its slot. */
	if (!thread_has_slot() && guard_enter(&guard))
		guard_leave(&guard);
	if (thread_has_slot())
		holds_push(weft_thread.slot, lock, caller, since);
}

/* The calling thread is about to release @lock. */
static inline struct release hold_end(const void *lock)
{
	struct release release = { 0 };

	if (thread_has_slot())
		release.hold = holds_remove(weft_thread.slot, lock);
	release.hold.lock = (uintptr_t)lock;
	release.look = waiters_look(lock);
	return release;
}
