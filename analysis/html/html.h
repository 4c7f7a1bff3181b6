/* Writes the report as one HTML page that needs no other file. docs/views.md describes it. */
#pragma once

#include "analysis/compare/difference.h"
#include "analysis/export/export.h"

typedef struct {
	const Profile *profile;
	const Report *report; /* The report that the page opens on, or NULL for the findings. */
	unsigned top;         /* A limit on the rows of locks, deadlocks and inversions, or 0. */
	bool all_frames;
	char **source_maps; /* See source-path.h. */
	/* The options that chose the trace and its part, for the commands that the page suggests.
	 */
	const char *const *input_words;
	const Difference
		*difference; /* If it is set, the page shows it, and there is no profile. */
} HtmlOptions;

void export_html(const HtmlOptions *options, FILE *stream);
