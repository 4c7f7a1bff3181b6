/*
 * Writes each thread's calls as indented text, with its waits and allocations among them. The text
 * is written while the trace is read, in batches of a megabyte that are each grouped by thread.
 */
#pragma once

#include "analysis/timeline/timeline-filter.h"
#include "analysis/writer/text-writer.h"

typedef struct Replay Replay;

typedef struct {
	/* If calls were wanted and the trace has neither of these, nothing is written. */
	bool has_calls;
	bool has_own_events; /* It has spans or marks. */
	uint64_t lines;
	uint64_t lines_dropped; /* Lines that overflowed the buffer before the first call. */
} ReplaySummary;

/*
 * @kinds has a TIMELINE_BIT for each kind of event to show. This sets *@listener, which belongs in
 * the selection that the profile is loaded with.
 */
Replay *replay_new(unsigned kinds, const TimelineLimits *limits, const TextOptions *options,
		   FILE *stream, const Listener **listener);
void replay_free(Replay *replay);

ReplaySummary replay_finish(Replay *replay);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Replay, replay_free)
