/*
 * Writes the output of `weft annotate`: a source file with the cost of each line, or the list of
 * the files that have a cost.
 */
#pragma once

#include "analysis/export/export.h"
#include "analysis/source/source-text.h"

typedef struct {
	const Profile *profile;
	const LineCosts *costs;
	const FileCosts *file;  /* NULL for the list of files. */
	const SourceText *text; /* If it has no lines, functions are shown in their place. */
	int context;            /* How many lines to show around each cost; negative for all. */
} Listing;

void listing_print(const Listing *listing, const TextOptions *style, FILE *stream);
void listing_print_json(const Listing *listing, FILE *stream);
