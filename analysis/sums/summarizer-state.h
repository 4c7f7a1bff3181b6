/* The state of a summarizer, and the functions that its files share. See summarizer.h. */
#pragma once

#include "analysis/sums/summarizer.h"
#include "analysis/sums/wait-sum.h"
#include "analysis/waits/reorder-buffer.h"
#include "analysis/waits/sweep.h"
#include "weft/clock.h"

/* Sums are written this often, and none covers much more time than this. */
#define SUM_INTERVAL_NS (25 * NS_PER_MS)

/* A record that stays in the trace has this flag, so the sweep here does not count its wait. */
#define RECORD_KEPT RECORD_LEFT_OUT

struct Summarizer {
	uint64_t min_wait_ns;
	SummarizerOutput output;

	GHashTable *arrivals; /* By tid. See summarizer.c. */
	uint64_t checkpoint;
	ReorderBuffer *steps;

	ThreadTable *threads;
	Filter filter;
	Contention *sweep;
	uint64_t now;       /* The latest time that the sweep has reached. */
	Waiter long_waiter; /* All the long waits share it. */
	GHashTable *runs;   /* By tid. See short-waits.c. */
	GHashTable *holds;  /* Of WaitSum, by the lock's address. See short-holds.c. */

	/* The output that has not been written yet. */
	GArray *kept;
	GArray *definitions; /* Of struct record. */
	SumEncoder *encoder;
	uint64_t written_until;
};

static inline bool lock_has_long_waiter(const struct lock *lock)
{
	return lock && lock->interval_state.waiters > lock->interval_state.selected_waiters;
}

/* summarizer.c */

/* Sets the sum's time, and adds it to the next batch. */
void summarizer_put(Summarizer *summarizer, WaitSum sum);

/* short-waits.c */

void short_waits_init(Summarizer *summarizer);

/* Call it before the sweep gets the beginning of a wait. */
void short_waits_prepare(Summarizer *summarizer, int32_t tid, const struct record *wait);

/* Adds a short wait, which the sweep is just ending. */
void short_waits_add(Summarizer *summarizer, const Interval *wait);

/* Puts out the sums of all the threads that are not in a short wait. */
void short_waits_put_all(Summarizer *summarizer);

/* short-holds.c */

void short_holds_init(Summarizer *summarizer);

/* Call it before the sweep gets a hand-off. Returns whether the trace needs the record itself. */
bool short_holds_add(Summarizer *summarizer, int32_t tid, const struct record *handoff);

/* Puts out the sum of a lock's holds. Call it before one of its long waits begins or ends. */
void short_holds_put(Summarizer *summarizer, uint64_t address);
void short_holds_put_all(Summarizer *summarizer);

/* Puts out the hand-offs that were dropped, but that the thread's long wait turns out to need. */
void short_holds_restore(Summarizer *summarizer, const struct thread *thread);

/* Does so for a wait that a checkpoint lists, in case the trace ends before the wait does. */
void short_holds_restore_open(Summarizer *summarizer, const struct thread *thread);
