/*
 * The sweep reads an image's lock records in the order of their times, and blames every nanosecond
 * of every wait on a cause. The results go to each lock's LockStats.
 *
 * sweep.h has the sweep's state. handoff.c splits a wait for a lock among its holders, and wakeup.c
 * finds who ended any other wait. retake.c finds the wait for a mutex inside a condition wait.
 * readers.c makes overlapping holds take turns, and intervals.c passes single waits and holds to
 * observers.
 */
#pragma once

#include "analysis/profile/subject.h"
#include "analysis/waits/lock-index.h"
#include "weft/min-wait.h"

/* This flag of a wait's record says that the wait is followed, but not counted. */
#define RECORD_LEFT_OUT (1 << 7)

/* This flag of a hand-off says that the trace ended while the lock was still held. */
#define RECORD_UNFINISHED (1 << 6)

/* This flag of a hand-off says that the holder of a robust mutex died without unlocking it. */
#define RECORD_HOLDER_DIED (1 << 5)

/* This flag of a hand-off says that its hold has been seen before, for another waiter. */
#define RECORD_REPEATED (1 << 4)

/* This flag of a hand-off says that it stands for many short holds, and has their total length. */
#define RECORD_SUMMED (1 << 3)

typedef struct Contention Contention;

/* Whether the lock belongs in the sweep that the processes of a host share. */
static inline bool lock_is_shared(const struct lock_identity *lock)
{
	return lock->flags & LOCK_SHARED && lock->generation;
}

/* How long the selected threads had waited for a lock by some time, from an arbitrary start. */
typedef struct {
	uint64_t time;
	uint64_t waited_ns;
} WaitingStep;

/* One wait, or one hold that kept somebody waiting, cut to the selected time. */
typedef struct {
	uint64_t to; /* It comes first, because the timeline's queues are merged by it. */
	uint64_t from;
	const LockStats *stats;
	uint64_t address;
	ThreadName thread;
	Cause cause;
	bool is_hold;
	bool is_selected; /* A selected thread waited in it, or for it. */
	bool holds_other_lock;
	bool timed_out;
	bool unfinished;
	bool is_summed; /* It comes from the sums of --min-wait, so its times are approximate. */
	/* For a wait, these describe the longest hold within it, or the thread that ended it. */
	ThreadName holder;
	Cause holder_cause;
	uint64_t released; /* When that thread released the waiter, or 0 if that was not seen. */
	uint64_t woken;    /* When the last holder or the waker released it, or 0. */
	/* For a hold, the moments at which the number of waiters changed, with its start and end.
	 */
	const WaitingStep *steps; /* They are valid only during the observer's call. */
	unsigned step_count;
} Interval;

typedef void IntervalObserver(const Interval *interval, void *data);

/* The sweep has no report, but it follows each image through a subject's hooks. */
extern const Subject contention_subject;

/* Returns the image's sweep, which is made on first use. */
Contention *contention_of(Image *image);

/* The sweep counts only the waiting that passes @filter. Both arguments must outlast it. */
Contention *contention_new(ThreadTable *threads, const Filter *filter);
void contention_free(void *state);

/* @observer is called for each interval as it ends. Set it before the first record. */
void contention_observe(Contention *contention, IntervalObserver *observer, void *data);

/* Adds a record. A stall must be added in order of its beginning, and the others of their time. */
void contention_add(Contention *contention, int32_t tid, const struct record *record);

/*
 * These add a wait or a hold that a checkpoint lists. @record's time is the checkpoint's, and its
 * since is when the wait or hold began.
 */
void contention_still_waiting(Contention *contention, int32_t tid, const struct record *record);
void contention_still_held(Contention *contention, int32_t tid, const struct record *record);

/* Adds a hold whose thread or process has ended. Call it as soon as the hold is read. */
void contention_add_abandoned(Contention *contention, const ThreadName *thread,
			      const struct record *hold);

/*
 * Notes a gap: events are missing at this point of the reading. A wait that was open before a gap
 * may have ended in it. So it goes on only if a later checkpoint, or its own end, confirms it.
 *
 * To place records between the gaps, the caller sets each one's status to what contention_gaps()
 * returns when it is read. Only the end of a wait keeps its own status.
 */
void contention_add_gap(Contention *contention);
int16_t contention_gaps(const Contention *contention);

/* Ends the waits that checkpoints have stopped listing, whose own ends are missing. */
void contention_checkpoint_done(Contention *contention, uint64_t time, bool resumed);

/* Ends each wait that has not been confirmed since a gap, at the time that it last was. */
void contention_cut_at_gaps(Contention *contention);

/* Notes that a thread's process ended at @time, in a sweep that several processes share. */
void contention_end_thread(Contention *contention, int32_t tid, uint64_t time);

/* Ends all the waits that are still open, at @time. */
void contention_finish(Contention *contention, uint64_t time);

LockIndex *contention_lock_index(const Contention *contention);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Contention, contention_free)
