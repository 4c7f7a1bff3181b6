/*
 * The locks that one host's processes share. Each is one lock at several addresses, so their
 * records are taken out of their images and swept together, as if of one more image.
 */
#pragma once

#include "analysis/profile/image.h"
#include "analysis/waits/reorder-buffer.h"

typedef struct SharedLocks SharedLocks;

static inline bool lock_is_shared(const struct lock_identity *lock)
{
	return lock->flags & LOCK_SHARED && lock->generation;
}

/* Its rows will carry @first's process. */
SharedLocks *shared_locks_new(const Image *first);

/* Finishes the rows, and frees it. Every image must have ended. */
void shared_locks_finish(SharedLocks *shared);

/* @now is the trace's own timestamp, which stands in for the watermarks of all the images. */
void shared_locks_add(SharedLocks *shared, Image *from, StepKind kind, int32_t tid,
		      const struct record *record, uint64_t now);

void shared_locks_add_abandoned(SharedLocks *shared, Image *from, const ThreadName *thread,
				const struct record *hold);

Tally *shared_locks_tally(SharedLocks *shared, Image *from, struct lock_identity lock,
			  uint32_t site);

/* Takes over the stacks of @from that it has used. That image's waits end at @time. */
void shared_locks_end_image(SharedLocks *shared, const Image *from, uint64_t time);
