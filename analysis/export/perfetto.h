/* A timeline for Perfetto, written while the trace is read. docs/export.md describes its tracks. */
#pragma once

#include <stdio.h>

#include "analysis/timeline/timeline-filter.h"

/* Perfetto cannot nest over 255 slices, and a wait or an instant may lie inside the calls. */
#define PERFETTO_DEPTH_MAX 250

typedef struct Perfetto Perfetto;

typedef struct {
	bool has_calls; /* The trace has, selected or not. */
	uint64_t events;
	const GPtrArray *omissions; /* Sentences on what was left out. The Perfetto owns them. */
} PerfettoSummary;

Perfetto *perfetto_new(const TimelineLimits *limits, FILE *stream);
void perfetto_free(Perfetto *perfetto);

/* For the selection with which the profile is loaded. */
const Listener *perfetto_listener(const Perfetto *perfetto);

PerfettoSummary perfetto_finish(Perfetto *perfetto, const Profile *profile);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Perfetto, perfetto_free)
