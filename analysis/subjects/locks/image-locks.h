/* What the lock subject keeps for one image, beside the wait sweep, and the events that fill it. */
#pragma once

#include "analysis/subjects/locks/classic-locks.h"
#include "analysis/subjects/locks/lock-profile.h"
#include "analysis/waits/reorder-buffer.h"

typedef struct {
	ReorderBuffer *records;
	GHashTable *orders;    /* A set of RawOrder, or NULL if there are none. */
	ClassicLocks *classic; /* It is NULL unless classic lock events are being read. */
	bool was_on;           /* Some epoch had locks turned on. */
	bool was_off;
} ImageLocks;

/* Returns the image's state, which is made on first use. */
ImageLocks *image_locks(Image *image);

/* These are in lock-events.c. */
extern const NamedHandler lock_events[];
extern const NamedClassicHandler lock_classic_events[];
