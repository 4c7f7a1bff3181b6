/*
 * A first pass over every thread's slices, which notes where the thread spent its time and where it
 * waited. The pools and the idle waits are chosen from that, before any time is added up.
 *
 * It ignores the selection's threads and function, so that those do not change what is idle.
 */
#pragma once

#include "analysis/activity/activity.h"

/* The waits of one kind with one stack. */
typedef struct {
	const Stack *stack;
	uint64_t kind; /* It is an enum lock_kind, widened for pair_hash(). */
	uint64_t ns;
	uint64_t waits;
	uint64_t longest_ns;
	int64_t from_ns; /* These two are when the first wait began and the last one ended. */
	int64_t to_ns;
	const WaitObject *object; /* That of the last wait. */
	bool is_last;             /* The thread waited nowhere else afterwards. */
	bool is_unfinished;
} WaitPlace;

typedef struct {
	const ThreadLife *life;
	const Stack *stack; /* The whole stack with the most time, or NULL if it has none. */
	/* How many outermost frames of @stack the thread was in for nearly all of its time. */
	size_t steady_depth;
	GArray *places; /* Of WaitPlace, for the waits during which it held no lock. */
} ThreadSurvey;

typedef struct Survey Survey;

Survey *survey_new(const Profile *profile);
void survey_free(Survey *survey);

/* Returns a ThreadSurvey for each of activity_threads(), in that order. */
const GPtrArray *survey_threads(const Survey *survey);

/*
 * Whether the waits at @place are mostly ended by threads that wait there themselves. They then
 * take turns at something, such as Python's interpreter, and the wait works as a lock.
 */
bool survey_takes_turns(const Survey *survey, const WaitPlace *place);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Survey, survey_free)

/* Returns the slice's stack, or NULL if it has none or has only borrowed that of the next wait. */
static inline const Stack *slice_own_stack(const Slice *slice)
{
	return slice->flags & SLICE_NEXT_STACK ? NULL : slice->stack;
}

/* A wait that has not ended may have only the frame of its call, and so no known depth. */
static inline bool stack_reaches_start(const Stack *stack)
{
	return !stack->truncated && stack_own_depth(stack) < stack->depth;
}

/* Returns the frame that is @level calls away from the outermost one. */
static inline const Frame *stack_frame_at_level(const Stack *stack, size_t level)
{
	return stack->frames[stack->depth - 1 - level];
}
