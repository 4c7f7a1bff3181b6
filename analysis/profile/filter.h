/* Applies --from, --to and --thread to the events of one image. */
#pragma once

#include <stdlib.h>

#include "analysis/profile/thread-set.h"

typedef struct {
	uint64_t from; /* Both times are on the image's own clock. */
	uint64_t to;
	const char *thread; /* A tid or a name, or NULL for all threads. */
} Filter;

#define FILTER_NONE ((Filter){ .to = UINT64_MAX })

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

/*
 * Returns the selected time that is nearest to @time. An interval outside the selection then has no
 * length, and events keep their order.
 */
static inline uint64_t filter_clip(const Filter *filter, uint64_t time)
{
	return CLAMP(time, filter->from, filter->to);
}
