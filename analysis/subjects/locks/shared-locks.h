/*
 * Handles the locks that the processes of one host share.
 *
 * Such a lock has a different address in each process. So its records are taken out of their
 * images, and go through one sweep together, in an extra image that stands for the host.
 */
#pragma once

#include "analysis/waits/reorder-buffer.h"

typedef struct SharedLocks SharedLocks;

/* Adds the rows to the profile and frees @shared. Every image must have ended. */
void shared_locks_finish(SharedLocks *shared);

/* @now is the trace's own timestamp, which stands in for the watermarks of all the images. */
void shared_locks_add(Image *from, StepKind kind, int32_t tid, const struct record *record,
		      uint64_t now);

void shared_locks_add_abandoned(Image *from, const ThreadName *thread, const struct record *hold);

/* Returns the extra image of the host that @from runs on. */
Image *shared_locks_image(const Image *from);

/* Gives a lock and a site of @from the ids that they have in the extra image, and returns that. */
Image *shared_locks_translate(Image *from, struct lock_identity *lock, uint32_t *site);

/* Copies the stacks that it has used from the image @from, whose waits end at @time. */
void shared_locks_end_image(const Image *from, uint64_t time);
