/*
 * Records the holds of file locks, as taken by flock(), fcntl() and lockf().
 *
 * A file lock is identified by its file and its first byte, which are the same in every process.
 * Its holder cannot see who waits in other processes. So every hold that is long enough to matter
 * gets a hand-off, and so do the short ones of a lock that this process has itself waited for.
 *
 * A hold is found by the descriptor that it was taken through. One that is released through a
 * duplicate therefore lasts until that descriptor is closed.
 */
#pragma once

#include <fcntl.h>

#include "runtime/core/process.h"

/* Returns how records name the lock that begins at the range's first byte. */
static inline struct lock_identity file_lock_identity(const struct file_range *range, bool reader)
{
	uint64_t start = range->is_flock ? UINT64_MAX : (uint64_t)range->first;
	uint32_t number = (range->file + start) * HASH_MULTIPLIER >> 32 | 1U << 31;

	return (struct lock_identity){ number, .generation = number, .kind = LOCK_FILE,
				       .flags = LOCK_SHARED | (reader ? LOCK_READER : 0) };
}

static inline bool file_holds_possible(void)
{
	return CMM_LOAD_SHARED(weft_process.image) &&
	       CMM_LOAD_SHARED(weft_runtime.arena->file_holds.used);
}

/* Whether the program's @request can be read. If it cannot, the real call fails with EFAULT. */
WEFT_SHARED bool weft_file_holds_can_read(const struct flock *request);

/* The next four take the guard themselves. */

/*
 * Adds a hold that began at @since. The whole stack is recorded now if the call @may_block, because
 * such locks are often left for the process's exit to release.
 */
WEFT_SHARED void weft_file_holds_add(const struct file_range *range, bool reader, uint64_t since,
				     bool may_block, uintptr_t caller);

/* Ends the holds of these bytes. Call it before the real unlock. It ignores the range's file. */
WEFT_SHARED void weft_file_holds_release(const struct file_range *range, uintptr_t caller);

WEFT_SHARED void weft_file_holds_close(unsigned first, unsigned last, uintptr_t caller);

/* Notes that the process is about to wait for the lock at the start of @range, and names it. */
WEFT_SHARED void weft_file_holds_note_wait(const struct file_range *range);

/* Call this before the program closes a range of descriptors, which releases their locks. */
static inline void file_holds_before_close(unsigned first, unsigned last, uintptr_t caller)
{
	if (caa_unlikely(file_holds_possible()))
		weft_file_holds_close(first, last, caller);
}
