/* The forms in which a profile is written. The caller checks the stream for errors. */
#pragma once

#include <stdio.h>

#include "analysis/profile/profile.h"

typedef enum {
	REPORT_LOCKS,
	REPORT_DEADLOCKS,
	REPORT_HEAP,
	REPORT_CALLS,
	REPORT_CPU,
	REPORT_OVERVIEW, /* The locks, and a few lines on each other subject that was recorded. */
	REPORT_DEADLOCKS_ONLY
} Report;

typedef struct {
	Report report;
	unsigned top; /* How many rows of each kind; 0 for a screenful. */
	bool all_frames;
	bool is_terminal;
	bool colour;
	long width;
	const struct CallsView *calls;
} TextOptions;

/* For a person: the largest locks, each with its largest holders and their waiters. */
void export_text(const Profile *profile, const TextOptions *style, FILE *stream);

/* For a script: everything, or the @top rows of each kind. docs/json.md describes it. */
void export_json(const Profile *profile, unsigned top, FILE *stream);

/* For a flame graph: "outer;...;inner VALUE", one frame for each function. */
void export_folded(const Profile *profile, Metric metric, bool all_frames, FILE *stream);
