/* The state of the sweep, and the functions that its files share. See contention.h. */
#pragma once

#include "analysis/waits/contention.h"

/* A hold seldom spans more of its thread's stalls, or of its waits for other locks, than this. */
#define INTERRUPTIONS_KEPT 8

/* They are the activity store and the timeline. */
#define OBSERVERS_MAX 2

struct span {
	uint64_t from;
	uint64_t to;
};

static inline uint64_t span_overlap(struct span a, struct span b)
{
	uint64_t from = MAX(a.from, b.from);
	uint64_t to = MIN(a.to, b.to);

	return to > from ? to - from : 0;
}

/* The hold at the end of a chain of waits, which caused the waiting during @span. */
struct root_cause {
	struct span span;
	Chain chain;
	ThreadName thread;
	uint64_t address; /* For one of a thread's nested waits, the lock that it waited for. */
};

/*
 * The waits for a lock that have the same stack and have seen a hand-off. They share the lock's
 * cursor, so that a hand-off costs the same for a thousand waiting threads as for one.
 */
struct waiter_group {
	Waiter *waiter;
	uint64_t size;
};

/* A lock record and its thread: a hand-off, a post, a signal, or a hold that a checkpoint lists. */
struct thread_record {
	ThreadName thread;
	struct record record;
};

/* What intervals.c keeps for a lock. */
struct interval_state {
	unsigned waiters;
	unsigned selected_waiters;
	uint64_t awaited_since;
	uint64_t held_until; /* The end of the last exclusive hold. */
	uint64_t released;   /* The end of the last hold of any kind. */
	GArray *holds;       /* Intervals, each shorter than the one before. */
	GArray *steps;       /* Of WaitingStep, from @held_until on. It is never empty. */
};

/* A lock that is being waited for, or was until recently. */
struct lock {
	uint64_t address;
	LockStats *stats;
	unsigned idle; /* The checkpoints since its last wait. */
	int16_t gaps;  /* The number of gaps before its latest hand-off. */
	uint64_t cursor;
	uint64_t writer_arrived; /* When the latest wait to write began. */
	GArray *waiter_groups;
	GPtrArray *new_waiters; /* Threads whose waits have seen no hand-off yet. */
	GArray *pending;        /* Thread records: readers' hand-offs, or posts and signals. */
	struct root_cause latest;
	struct root_cause longest;
	struct interval_state interval_state;
};

struct wait {
	uint64_t listed_since; /* Its true beginning if a checkpoint has listed it, or 0. */
	struct lock *lock;     /* NULL if the thread is not waiting. */
	struct record record;
	Waiter *waiter;
	uint64_t confirmed; /* The last time at which it was known to be open. */
	int16_t gaps;       /* The number of gaps before @confirmed. */

	/* While @is_new, the wait is in the lock's new_waiters and has its own cursor. */
	bool is_new;
	bool first_holder_blamed;
	uint64_t cursor;
	/* The first hand-off that it skipped while unconfirmed, and the time of the last. */
	struct thread_record missed;
	uint64_t missed_until;

	/* Who ended the wait, or had the lock when it failed. The tid is 0 if that is unknown. */
	struct thread_record waker;
	/* For a condition, the last record that named its mutex. Otherwise it is all zeroes. */
	struct record retake;
};

struct thread {
	ThreadName *name; /* It lies in the image's table of threads. */
	struct wait wait;
	uint64_t last_wait_ended;
	uint64_t ended; /* See contention_end_thread(). Otherwise it is 0. */
	struct span stalls[INTERRUPTIONS_KEPT];
	unsigned stall_count;
	/* Its latest waits for locks, which may have happened while it held another. */
	struct root_cause nested_waits[INTERRUPTIONS_KEPT];
	unsigned nested_wait_count;
};

struct Contention {
	LockIndex *lock_index;
	GHashTable *locks; /* By address. */
	ThreadTable *threads;
	const Filter *filter;
	const Image *image;                                     /* It may be NULL. */
	bool (*ignores_stack)(const Image *image, uint32_t id); /* It is set with @image. */
	bool ignores_holds; /* Nobody wants single holds, or chains of waits. */
	bool has_sums;      /* The trace was recorded with --min-wait. */
	uint64_t began;     /* A wait that began before this piece of the trace counts from here. */
	uint64_t last_checkpoint;
	uint64_t last_checkpoint_unclipped;
	GArray *holds; /* Thread records: the holds in the last checkpoint. */
	GArray *next_holds;
	GArray *abandoned;       /* Thread records; see abandoned.c. */
	GArray *recent_handoffs; /* Thread records; see retake.c. */
	int16_t gaps;
	struct LockGroups *groups;
	GHashTable *file_names; /* The names of file locks, by generation. */
	struct {
		IntervalObserver *call; /* NULL if the entry is unused. */
		void *data;
	} observers[OBSERVERS_MAX];
	/* If this is set, it supplies each wait's Waiter in the place of lock_stats_waiter(). */
	struct {
		Waiter *(*find)(const struct thread *thread, LockStats *stats, const Waiter *key,
				void *data);
		void *data;
	} waiter_source;
};

enum outcome {
	OUTCOME_SUCCEEDED,
	OUTCOME_TIMED_OUT,
	OUTCOME_FAILED,
	OUTCOME_UNFINISHED
};

/* Adds the thread if it is new. */
struct thread *sweep_thread(Contention *contention, int32_t tid);

/* Returns NULL for a thread that is not known. */
struct thread *sweep_find_thread(const Contention *contention, int32_t tid);

/* The caller frees the array, but not its threads. */
GPtrArray *sweep_threads(const Contention *contention);

/* Returns the lock that @wait is for, and adds it if it is new. */
struct lock *sweep_get_lock(Contention *contention, const struct record *wait);

/* Returns a lock with the same totals but no waiters, which the sweep does not know of. */
struct lock *sweep_copy_lock(Contention *contention, const struct record *wait);
void sweep_free_lock(void *lock);

/* Whether a wait is not selected, at whatever time it happened. */
bool sweep_leaves_out(const Contention *contention, const struct thread *thread,
		      const struct record *wait);

void sweep_begin_wait(Contention *contention, struct thread *thread, struct lock *lock,
		      const struct record *record);
void sweep_end_wait(Contention *contention, struct thread *thread, uint64_t time,
		    enum outcome outcome);

static inline bool sweep_is_awaited(const struct lock *lock)
{
	return lock->waiter_groups->len || lock->new_waiters->len;
}

static inline Cause sweep_cause(const struct record *record)
{
	Release release = record->holder ? RELEASE_BY_OTHER_THREAD : RELEASE_BY_HOLDER;

	return (Cause){ CAUSE_THREAD, !!(record->lock.flags & LOCK_READER),
			record->flags & RECORD_HOLDER_DIED ? RELEASE_BY_DEATH : release,
			record->stack, record->site };
}

/* Whether the lock is still with the holder that the wait found. */
static inline bool sweep_has_first_holder(const struct wait *wait)
{
	return wait->is_new && !wait->first_holder_blamed;
}

/* Whether a hold that the last checkpoint found stands in the way of a wait. */
static inline bool sweep_blocks(const struct thread_record *hold, const struct wait *wait)
{
	const struct lock_identity *held = &hold->record.lock;
	const struct lock_identity *wanted = &wait->record.lock;

	return held->address == wait->lock->address &&
	       !(held->flags & wanted->flags & LOCK_READER) &&
	       (!held->generation || !wanted->generation || held->generation == wanted->generation);
}

/* abandoned.c */

/* Returns the abandoned hold that has kept @wait waiting until @time, or NULL. */
const struct thread_record *abandoned_find(const Contention *contention, const struct wait *wait,
					   uint64_t time);

/* For a wait that ends with EOWNERDEAD, makes the hand-off that the dead holder could not. */
void abandoned_hand_off(Contention *contention, const struct wait *wait, uint64_t time);

/* For a wait for a file lock, makes the hand-offs of the processes that exited with it. */
void abandoned_hand_off_files(Contention *contention, const struct wait *wait, uint64_t time);

/* handoff.c */

void handoff_add(Contention *contention, struct lock *lock, struct thread *holder,
		 const struct record *handoff);

/* Blames one hold, which overlaps no other, for the waiting during it. */
void handoff_blame(Contention *contention, struct lock *lock, const struct thread *holder,
		   const struct record *handoff);

/* Blames the rest of the thread's wait, and returns the time at which it counts as ended. */
uint64_t handoff_end_wait(Contention *contention, struct thread *thread, uint64_t time,
			  enum outcome outcome);

/* For a wait that has been confirmed after a gap, blames the hand-offs that it skipped. */
void handoff_catch_up(Contention *contention, struct wait *wait);

/* Finds the root cause of each wait that is open at @time. Call it before those are ended. */
void handoff_trace_open_chains(Contention *contention, uint64_t time);

/* readers.c */

void readers_add(Contention *contention, struct lock *lock, const struct thread_record *handoff);
void readers_flush(Contention *contention, struct lock *lock);

/* retake.c */

void retake_keep_handoff(Contention *contention, const struct thread_record *handoff);
void retake_add(struct thread *thread, const struct record *retake);

/* Ends a condition wait that had to wait for its mutex. Returns false, with no effect, for others.
 */
bool retake_end_wait(Contention *contention, struct thread *thread, uint64_t time,
		     enum outcome outcome);

/* If the thread's condition wait is known to need a mutex, describes it as a wait for that. */
bool retake_as_wait(Contention *contention, const struct thread *thread, struct wait *wait);

/* wakeup.c */

/* Returns when the wait was woken, or 0. One that @is_open counts only if that is certain. */
uint64_t wakeup_find_time(struct wait *wait, bool is_open);

/* Returns a wake-up that has certainly reached an open wait, or NULL. It changes nothing. */
const struct thread_record *wakeup_peek(const struct wait *wait);

void wakeup_add(struct lock *lock, const struct thread *waker, const struct record *record);
uint64_t wakeup_end_wait(Contention *contention, struct thread *thread, uint64_t time,
			 enum outcome outcome);

/* intervals.c. End a wait after it has been blamed. */

void intervals_notify(const Contention *contention, const Interval *interval);
void intervals_deinit(struct interval_state *state);
void intervals_begin_wait(const struct wait *wait);
void intervals_end_wait(Contention *contention, const struct thread *thread, uint64_t time,
			enum outcome outcome);
void intervals_end_hold(Contention *contention, struct lock *lock, const ThreadName *holder,
			const struct record *handoff);
