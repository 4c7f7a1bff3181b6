/* What the lock subject keeps for one image, and the steps that turn it into the result. */
#pragma once

#include "analysis/subjects/locks/lock-profile.h"
#include "analysis/waits/reorder-buffer.h"

#define OUTER_LOCKS_MAX 8

/* Says that one lock was taken while another was held. */
typedef struct {
	struct lock_identity held;
	struct lock_identity taken;
	uint32_t held_site;
	uint32_t stack;
	int32_t tid;                           /* It is 0 if several threads did so. */
	RawFrame outer_locks[OUTER_LOCKS_MAX]; /* Other locks that were held every time. */
} RawOrder;

typedef struct ClassicLocks ClassicLocks;

typedef struct {
	ReorderBuffer *records;
	GHashTable *orders;    /* A set of RawOrder, or NULL if there are none. */
	ClassicLocks *classic; /* It is NULL unless classic lock events are being read. */
	SumReader *sums;       /* It and @batch are NULL unless the image has --min-wait. */
	GByteArray *batch;     /* The parts of a weft:wait_sums batch that have come so far. */
	bool was_on;           /* Some epoch had locks turned on. */
	bool was_off;
} ImageLocks;

/* Returns the image's state, which is made on first use. */
ImageLocks *image_locks(Image *image);

extern const NamedHandler lock_events[];
extern const NamedClassicHandler classic_locks_events[];

/* Forgets all holds and requests. Call it when events were lost, as any may have ended since. */
void classic_locks_forget(ClassicLocks *locks);

/* Passes on the requests that were never granted, and frees the state. */
void classic_locks_finish(ClassicLocks *locks, uint64_t time);

/* These handle weft:min_wait and weft:wait_sums. */
void lock_sums_on_min_wait(const Reading *reading);
void lock_sums_on_part(const Reading *reading);

/* Call it once all of the image's records are released. */
void lock_sums_end_image(Image *image);
void lock_sums_add_notes(Profile *profile);

/* A later order of the same two locks replaces the earlier one. */
void inversions_add_order(Image *image, const RawOrder *order);

/* These add the image's findings to the profile. The first must precede contention_finish(). */
void deadlocks_find(Image *image, uint64_t time);
void inversions_find(Image *image);
void lock_rows_add(Image *image);

/* Completes and sorts the rows. Until it is called, another host's image may add to a row. */
void lock_rows_finish(LockProfile *locks);

void deadlock_free(Deadlock *deadlock);
void inversion_free(Inversion *inversion);
void lock_row_free(LockRow *row);
