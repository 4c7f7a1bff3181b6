/*
 * Cuts a thread's life into windows, each with the waits in it and what the kernel's counters say
 * about it.
 *
 * The counters lag. Running time is added at the scheduler's tick, and runnable time only when the
 * thread next gets a CPU. They are exact while the thread is blocked, so a window ends where a wait
 * begins if they were read during that wait. Otherwise it is long enough for the lag to matter
 * little, and it borrows from later readings what they show to have been late.
 */
#pragma once

#include "analysis/activity/store.h"

/* A wait or a blocking call, or the part of it that lies in one window. */
struct wait {
	struct entry entry;
	int64_t running;      /* The time that it is known to have spent on the CPU. */
	bool is_sighting;     /* It was seen blocked from outside, from start to end. */
	bool continues;       /* It began in an earlier window. */
	bool explains_switch; /* It is taken to account for one voluntary switch. */
};

static inline int64_t wait_length(const struct wait *wait)
{
	return wait->entry.to - wait->entry.from;
}

/* Such a wait is divided into running and runnable just as the gaps between waits are. */
static inline bool wait_stays_awake(const struct wait *wait)
{
	return wait->entry.is_nonblocking || wait_kind_of(wait->entry.kind)->spins;
}

struct window {
	int64_t from;
	int64_t to;
	const struct wait *waits;
	unsigned wait_count;
	const struct entry *next_wait; /* The first wait after the window, or NULL. */
	int64_t running;
	int64_t runnable;
	bool has_counters; /* If not, @running is the weight of its CPU samples. */
	bool has_runnable; /* If not, @runnable is only a part of that time. */
	int64_t outside;   /* The counters also cover this much time outside the window. */
	/* The thread never gave up the CPU of its own accord, except in its waits. */
	bool has_no_other_blocks;
	/* If the count of switches is not known at its end, a later window covers this one too. */
	bool has_switches;
	int64_t switches;
	int64_t unexplained_switches; /* It is negative if some of the waits did not sleep. */
};

typedef void WindowVisitor(const struct window *window, void *data);

/* The windows follow one another from the thread's beginning to its end. */
void windows_visit(const struct life *life, WindowVisitor *visit, void *data);
