/* Writes the report as one HTML page that needs no other file. docs/views.md describes it. */
#pragma once

#include "analysis/export/export.h"
#include "analysis/html/lanes.h"

typedef struct {
	const Profile *profile;
	Lanes *lanes;         /* Its listener must have been set while the profile was read. */
	const Report *report; /* The report that the page opens on, or NULL for the findings. */
	unsigned top;         /* A limit on the rows of locks, deadlocks and inversions, or 0. */
	bool all_frames;
	char **source_maps; /* See source-path.h. */
} HtmlOptions;

void export_html(const HtmlOptions *options, FILE *stream);
