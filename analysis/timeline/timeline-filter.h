/*
 * Thins the journal's moments by depth, duration and function. An entry is held back until its call
 * is known to pass, or something inside it has, so a call with nothing in it comes as one piece.
 */
#pragma once

#include "analysis/timeline/timeline.h"

typedef struct TimelineFilter TimelineFilter;

/* All zeroes passes everything. */
typedef struct {
	unsigned depth;           /* Of calls. What happens in deeper ones still passes. */
	uint64_t min_duration_ns; /* Allocations and frees take no time. */
	const char *function; /* Only its calls, which count as outermost, and what is in them. */
} TimelineLimits;

/* @depth counts the calls around it that have passed. An exit that is @whole had no entry pass. */
typedef void TimelineFilterReader(const TimelineEvent *event, unsigned depth, bool without_entry,
				  void *data);

TimelineFilter *timeline_filter_new(const TimelineLimits *limits, TimelineFilterReader *read,
				    void *data);
void timeline_filter_free(TimelineFilter *filter);

void timeline_filter_add(TimelineFilter *filter, const TimelineEvent *event);

/* What was left out so far. */
typedef struct {
	uint64_t deep_calls; /* Only for their depth. */
	uint64_t short_calls;
	uint64_t short_waits;
	uint64_t short_holds;
} TimelineFilterCounts;

const TimelineFilterCounts *timeline_filter_counts(const TimelineFilter *filter);
