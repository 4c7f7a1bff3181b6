/* Loads one side of a comparison, which is a trace or a summary from `weft diff --save`. */
#pragma once

#include "analysis/compare/summary.h"
#include "cli/options/input.h"

/* Like input_open(), for the sides or runs in @paths, which ends with NULL. */
bool baseline_open(char **paths, const Input *filters, const char *output, GError **error);

/* Applies @filters if @path is a trace. The folders in @filters are ignored. */
Summary *baseline_load(const char *path, const Input *filters, GError **error);

/*
 * Does the same for several runs, and makes one summary of them. With @each_executable, it has the
 * totals of each executable in place of the stacks.
 */
Summary *baseline_load_runs(char **paths, const Input *filters, bool each_executable,
			    GError **error);

/* Fails unless @baseline was made with the filters that @selection describes. */
bool baseline_check_filters(const Summary *baseline, const char *selection, GError **error);

/* Fails if the baseline was narrowed to another function than @function, which may be NULL. */
bool baseline_check_under(const Summary *baseline, const char *function, GError **error);

/* Fails unless it was made with --under, because it cannot be narrowed to a span afterwards. */
bool baseline_check_span(const Summary *baseline, const char *span, GError **error);

/* Fails unless both have the same filters, and one of them has the function of --under. */
bool baseline_check_pair(const Summary *before, const Summary *after, GError **error);
