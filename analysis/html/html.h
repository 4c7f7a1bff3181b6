/* The report as one page that needs nothing else. docs/views.md describes it. */
#pragma once

#include "analysis/export/export.h"
#include "analysis/html/lanes.h"

typedef struct {
	const Profile *profile;
	Lanes *lanes;         /* It listened while the profile was read. */
	const Report *report; /* What the page opens on, or NULL. */
	unsigned top;         /* A limit on the rows of locks and findings, or 0. */
	bool all_frames;
	char **source_maps; /* See source-path.h. */
} HtmlOptions;

void export_html(const HtmlOptions *order, FILE *stream);
