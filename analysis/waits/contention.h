/*
 * Accounts for every wait, in one sweep over an image's records in the order of their times.
 * sweep.h has the state, handoff.c how a wait for a lock is split among its holders, and wakeup.c
 * who ends the other waits. stretches.c shows single waits and holds to an observer.
 */
#pragma once

#include "analysis/profile/subject.h"
#include "analysis/waits/lock-index.h"

/* In a wait's record: its process is not selected. */
#define RECORD_LEFT_OUT (1 << 7)

/* In a hand-off's: it is the trace that ended, and not the hold. */
#define RECORD_UNFINISHED (1 << 6)

/* In a hand-off's: no call made it, but the death of the holder of a robust mutex. */
#define RECORD_HOLDER_DIED (1 << 5)

typedef struct Contention Contention;

/* One wait, or one hold that kept somebody waiting, cut to the selected time. */
typedef struct {
	uint64_t from;
	uint64_t to;
	const LockStats *stats;
	uint64_t address;
	ThreadName thread;
	Cause cause;
	bool is_hold;
	bool timed_out;
	bool unfinished;
	/* For a wait: the longest hold within it, or who ended it. */
	ThreadName holder;
	Cause holder_cause;
	uint64_t released; /* 0 if that was not seen. */
} Interval;

typedef void IntervalObserver(const Interval *interval, void *data);

/* The sweep is not reported on, but it follows each image through a subject's hooks. */
extern const Subject contention_subject;

/* Returns the image's sweep, which is made on first use. */
Contention *contention_of(Image *image);

/* It counts only the waiting that passes @filter. Both arguments must outlast it. */
Contention *contention_new(ThreadTable *threads, const Filter *filter);
void contention_free(Contention *contention);

/* @observer is shown each stretch as it ends. Set it before the first record. */
void contention_observe(Contention *contention, IntervalObserver *observer, void *data);

/* Takes any record but padding. A stall has to come at its beginning, not at its end. */
void contention_add(Contention *contention, int32_t tid, const struct record *record);

/* From a checkpoint at @record's time: a wait that began at its since, or a hold and its site. */
void contention_still_waiting(Contention *contention, int32_t tid, const struct record *record);
void contention_still_held(Contention *contention, int32_t tid, const struct record *record);

/* A hold whose thread or process has ended, as soon as that is read. */
void contention_add_abandoned(Contention *contention, const ThreadName *thread,
			      const struct record *hold);

/*
 * Says that events are missing here, in the order of reading. Except in the end of a wait, a
 * record's status is what contention_gaps() returned when it was read. A wait that was open before
 * a gap may have ended in it, so it goes on only if a checkpoint or its own end shows that it did
 * not.
 */
void contention_add_gap(Contention *contention);
int16_t contention_gaps(const Contention *contention);

/* After a checkpoint: drops the waits that it no longer lists, whose ends the trace lacks. */
void contention_checkpoint_done(Contention *contention, uint64_t time, bool resumed);

/* Ends the waits that have not been heard of since a gap, where they last were. */
void contention_cut_at_gaps(Contention *contention);

/* Ends the waits that never did, at @time. */
void contention_finish(Contention *contention, uint64_t time);

LockIndex *contention_lock_index(const Contention *contention);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Contention, contention_free)
