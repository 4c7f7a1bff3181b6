/* Applies --from, --to, --thread and the span of --under to the events of one image. */
#pragma once

#include <stdlib.h>

#include "analysis/profile/thread-set.h"

typedef struct {
	uint64_t from; /* Both times are on the image's own clock. */
	uint64_t to;
	const char *thread; /* A tid or a name, or NULL for all threads. */
	/* If --under names a span, this says how much of a thread's time lies inside it. */
	uint64_t (*time_in_span)(const void *data, int32_t tid, uint64_t from, uint64_t to);
	const void *span_data;
} Filter;

#define FILTER_NONE ((Filter){ .to = UINT64_MAX })

static inline bool filter_is_none(const Filter *filter)
{
	return !filter->from && filter->to == UINT64_MAX && !filter->thread &&
	       !filter->time_in_span;
}

static inline bool filter_has_time(const Filter *filter, uint64_t time)
{
	return time >= filter->from && time <= filter->to;
}

static inline bool filter_has_thread(const Filter *filter, const ThreadName *thread)
{
	char *end;

	return !filter->thread || g_str_equal(filter->thread, thread->name) ||
	       (strtol(filter->thread, &end, 10) == thread->tid && !*end);
}

/* Whether the thread is inside the span of --under at @time. With no such span, it always is. */
static inline bool filter_has_span(const Filter *filter, int32_t tid, uint64_t time)
{
	return !filter->time_in_span ||
	       filter->time_in_span(filter->span_data, tid, time, time + 1) > 0;
}

static inline bool filter_has_moment(const Filter *filter, int32_t tid, uint64_t time)
{
	return filter_has_time(filter, time) && filter_has_span(filter, tid, time);
}

/*
 * Returns the selected time that is nearest to @time. An interval outside the selection then has no
 * length, and events keep their order.
 */
static inline uint64_t filter_clip(const Filter *filter, uint64_t time)
{
	return CLAMP(time, filter->from, filter->to);
}

/* Returns how much of a thread's time between two moments is selected. */
static inline uint64_t filter_measure(const Filter *filter, int32_t tid, uint64_t from, uint64_t to)
{
	from = filter_clip(filter, from);
	to = filter_clip(filter, to);
	return filter->time_in_span ? filter->time_in_span(filter->span_data, tid, from, to)
				    : to - from;
}
