/*
 * Each thread's calls as indented text, with its waits and allocations among them. It is written
 * while the trace is read, a megabyte at a time, with each thread's lines of that part together.
 */
#pragma once

#include "analysis/export/export.h"
#include "analysis/timeline/timeline-filter.h"

typedef struct Replay Replay;

typedef struct {
	bool has_calls; /* If calls were wanted and the trace has none, nothing is written. */
	uint64_t lines;
	uint64_t lines_dropped; /* Too many came before the trace's first call. */
} ReplaySummary;

/* @kinds has a TIMELINE_BIT for each that is to be shown. */
Replay *replay_new(unsigned kinds, const TimelineLimits *limits, const TextOptions *style,
		   FILE *stream);
void replay_free(Replay *replay);

/* For the selection with which the profile is loaded. */
const Listener *replay_listener(const Replay *replay);

ReplaySummary replay_finish(Replay *replay);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Replay, replay_free)
