/*
 * Filters the timeline's events by depth, duration and function. A call's entry is held back until
 * the call, or something inside it, is known to pass. So a call with nothing in it comes as a
 * single event: its exit.
 */
#pragma once

#include "analysis/timeline/timeline.h"

typedef struct TimelineFilter TimelineFilter;

/* Limits of all zeroes let everything pass. */
typedef struct {
	/* The most nested calls. Other events in deeper calls still pass. */
	unsigned depth;
	uint64_t min_duration_ns; /* Allocations and frees take no time. */
	/* Only calls of this function pass, with all that is in them. They count as outermost. */
	const char *function;
} TimelineLimits;

/*
 * @depth counts the calls around the event that have passed. For an exit, @without_entry says that
 * the call's entry was not passed separately.
 */
typedef void TimelineFilterReader(const TimelineEvent *event, unsigned depth, bool without_entry,
				  void *data);

TimelineFilter *timeline_filter_new(const TimelineLimits *limits, TimelineFilterReader *read,
				    void *data);
void timeline_filter_free(TimelineFilter *filter);

void timeline_filter_add(TimelineFilter *filter, const TimelineEvent *event);

/* Counts what has been left out so far. */
typedef struct {
	uint64_t deep_calls; /* These were long enough, but too deep. */
	uint64_t short_calls;
	uint64_t short_waits;
	uint64_t short_holds;
	uint64_t short_spans; /* Marks count too. */
} TimelineFilterCounts;

const TimelineFilterCounts *timeline_filter_counts(const TimelineFilter *filter);
