/*
 * The result of the threads subject: where each thread's time went.
 *
 * Every moment of a selected thread's life is running, runnable, blocked, idle or unexplained, so
 * the parts of a split add up to its wall time. With --under, only the time inside that function
 * counts. All of it is computed from the slices of the activity store.
 */
#pragma once

#include "analysis/activity/activity.h"
#include "weft/wait-kind.h"

/* A figure has a variance if samples decided how much of the time belongs to it. */
typedef struct {
	Estimate wall;
	/* STATE_BLOCKED does not include the idle time. With @idle, these add up to @wall. */
	Estimate states[STATES];
	Estimate idle;
	Estimate kinds[LOCK_KINDS + 1]; /* These add up to the time of STATE_BLOCKED. */
	/* With --under, this is the time that has no stack to tell by. It is not part of @wall. */
	uint64_t maybe_under_ns;
	bool lacks_cpu_samples; /* With --under, the time running and runnable is then unknown. */
} TimeSplit;

/* Threads of one process that run the same code, or a single thread. See pools.h. */
typedef struct {
	const char *name; /* Its threads' name without their number, or else their function. */
	const Process *process;
	GPtrArray *threads; /* The ThreadTime of each selected thread, the least idle first. */
	TimeSplit split;
	GPtrArray *stacks; /* Of StackTime, the largest first, with the idle ones last. */
} Pool;

typedef struct {
	const ThreadLife *life;
	const Pool *pool;
	uint64_t state_ns[STATES]; /* As in a TimeSplit. */
	uint64_t group_ns[WAIT_GROUPS];
	uint64_t idle_ns;
	uint64_t unexplained_switches; /* Voluntary switches that no recorded wait accounts for. */
	int64_t switched_by_ns;        /* The last of those came before this time. */
} ThreadTime;

/* The part of a StackTime that one stack ended, or held the lock for. */
typedef struct {
	const Stack *stack; /* It is NULL if only the thread is known. */
	uint64_t ns;
	ThreadSet threads;
} WakerTime;

/* The time that a pool's threads spent in one state, with one stack, waiting for one thing. */
typedef struct {
	const Pool *pool;
	const Stack *stack;       /* It is LABEL_NOT_SAMPLED if it is unknown. */
	const WaitObject *object; /* It is NULL unless they were blocked, and may be even then. */
	ThreadState state;
	enum lock_kind kind; /* It is LOCK_KINDS unless they were blocked. */
	bool is_idle;
	/* The members above tell the rows apart. */
	bool is_on_path; /* It would be idle, but lies on the critical path. */
	Estimate time;
	uint64_t waits; /* How many waits were recorded. Samples count none. */
	ThreadSet threads;
	GPtrArray *wakers; /* Of WakerTime, the largest first. */
} StackTime;

typedef struct {
	const Process *process; /* If the process called exec, each image has its own row. */
	unsigned threads;
	TimeSplit split;
} ProcessTime;

/* Pools and processes are ranked by their time that is not idle. */
typedef struct {
	TimeSplit split;
	unsigned threads;
	GPtrArray *pools;     /* Of Pool. Those with no selected time are left out. */
	GPtrArray *processes; /* Of ProcessTime. */
	GPtrArray *stacks;    /* The StackTime of all pools, in the same order as in each. */
	/* The unexplained time, by why its threads could not be looked at. */
	uint64_t unexplained_ns[LOOK_OBSTACLES + 1];
	uint64_t waits_off_ns;       /* The unexplained time of threads that lack has_all_waits. */
	bool has_all_waits;          /* Some selected thread has it. */
	bool lacks_all_waits;        /* Some selected thread lacks it. */
	struct threads_state *state; /* It is private to this folder. */
} ThreadsProfile;

extern const Subject threads_subject;
extern const Metric blocked_time_metric, runnable_time_metric, wall_time_metric;
extern const Report threads_report;

/* Returns NULL if the trace says nothing about any thread. */
static inline ThreadsProfile *threads_profile(const Profile *profile)
{
	return profile_result(profile, &threads_subject);
}

/* Returns the time that is blocked on the kinds in @group. */
Estimate time_split_group(const TimeSplit *split, enum wait_group group);

/* Returns the pool of any thread, whether it is selected or not. */
const Pool *threads_pool_of(const Profile *profile, const ThreadLife *thread);

typedef enum {
	UNDER_NO,
	UNDER_YES,
	UNDER_MAYBE, /* The slice has no stack of its own, or one that may hide the function. */
} Under;

/* Says whether the slice lies inside the function of --under. With no --under, every slice does. */
Under threads_slice_under(const Profile *profile, const ThreadLife *thread, const Slice *slice);

/*
 * Whether any thread, selected or not, waits for work during the slice. This applies the rule in
 * idle.h, and --idle and --not-idle, but knows nothing of the critical path.
 */
bool threads_slice_is_idle(const Profile *profile, const ThreadLife *thread, const Slice *slice);

/*
 * A wait on the critical path is never idle, so this moves the slice's time from idle to blocked.
 * It does nothing if the slice is not counted as idle, or if --idle names it. Call it at most once
 * for each moment of a thread, and call threads_rank() after the last.
 */
void threads_count_as_critical(Profile *profile, const ThreadLife *thread, const Slice *slice);
void threads_rank(Profile *profile);

/*
 * Returns the interned stack that one of this subject's metrics bills the slice to, or NULL if the
 * metric does not count such a slice. It ignores the selection.
 */
const Stack *threads_metric_stack(const Profile *profile, const Metric *metric, const Slice *slice);

/*
 * Adds to @reasons, which owns them, why a thread may have blocked with no record of it. With
 * --under, it considers the pools that ran the function, or all of them if none was seen to.
 */
void threads_list_unrecorded_blocks(const Profile *profile, GPtrArray *reasons);
