/* Writes a timeline for Perfetto while the trace is read. docs/views.md describes its tracks. */
#pragma once

#include <stdio.h>

#include "analysis/export/perfetto-packets.h"
#include "analysis/timeline/timeline-filter.h"

/* Perfetto cannot nest over 255 slices, and a wait or an instant may lie inside the calls. */
#define PERFETTO_DEPTH_MAX 250

typedef struct Perfetto Perfetto;

typedef struct {
	bool has_calls; /* The trace has calls, whether or not they were selected. */
	uint64_t events;
	const GPtrArray *omissions; /* Sentences on what was left out. The Perfetto owns them. */
} PerfettoSummary;

/* Sets *@listener, which belongs in the selection that the profile is loaded with. */
Perfetto *perfetto_new(const TimelineLimits *limits, FILE *stream, const Listener **listener);
void perfetto_free(Perfetto *perfetto);

PerfettoSummary perfetto_finish(Perfetto *perfetto, const Profile *profile);

/* Adds the thread's track if it is new. */
TrackId perfetto_thread_track(Perfetto *perfetto, const Process *process, const ThreadName *name);

/* This is in perfetto-threads.c. It leaves out the slices that are shorter than @shortest_ns. */
void perfetto_put_threads(Perfetto *perfetto, Packets *packets, const Profile *profile,
			  uint64_t shortest_ns);

/* This is in perfetto-spans.c. @event is a span or a mark. */
void perfetto_put_span(Packets *packets, TrackId track, const TimelineEvent *event);

/* This is in perfetto-omissions.c. */
void perfetto_list_omissions(const Selection *selection, const TimelineLimits *limits,
			     const TimelineFilterCounts *counts, GPtrArray *omissions);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Perfetto, perfetto_free)
