/* One side of a comparison: a trace's folder, or the summary that was saved of one. */
#pragma once

#include "analysis/compare/summary.h"
#include "cli/options/input.h"

/* As input_open(), for one or two sides. */
bool baseline_open(const char *path, const char *other_path, const Input *filters,
		   const char *output, GError **error);

/* Reads a trace through the filters of @filters. Its folders are of no account. */
Summary *baseline_load(const char *path, const Input *filters, GError **error);

/* Fails if they were made through different filters. */
bool baseline_check_filters(const Summary *baseline, const char *selection, GError **error);
