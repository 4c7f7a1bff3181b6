/*
 * How the collector runs weft-planner, and what it gets back:
 *
 *	weft-planner PATH [OPTION]... <FILE
 *
 * FILE is the module that a process has loaded from PATH. `weft record` chooses the options that
 * name functions, and passes them on in its plan.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <string.h>

#define PLANNER_NAME "weft-planner"

#define PLANNER_TRACE "--trace="
#define PLANNER_NO_TRACE "--no-trace="
#define PLANNER_INCLUDE "--include="
#define PLANNER_EXCLUDE "--exclude="
/* It is followed by NANOSECONDS:PATTERN. The pattern is traced too. */
#define PLANNER_WATCH "--watch="
/* It is followed by NUMBER:PATTERN. The number is the data of a union allocator_function. */
#define PLANNER_ALLOCATOR "--allocator="
/* The heap is not recorded, so no allocator is wrapped. */
#define PLANNER_NO_HEAP "--no-heap"
#define PLANNER_EXECUTABLE "--executable"
/* Root gives this for another user's file. */
#define PLANNER_UNPRIVILEGED "--unprivileged"

#define PLANNER_WATCHES_MAX 32

/*
 * The planner writes one GVariant to its standard output. It holds a struct patch_plan; a note for
 * each function; the numbers of the options whose patterns have matched; and names that are close
 * to the other patterns.
 */
#define PLANNER_RESULT_TYPE "(aya" PLANNER_NOTE_TYPE "auas)"

/*
 * The function's name, its address in the file, its patch_kind and patch_outcome, a bit for each
 * watch that names it, and where it was inlined. The notes that say PATCH_APPLIED are those of the
 * plan's entries, in the same order.
 */
#define PLANNER_NOTE_TYPE "(styyus)"

static inline bool planner_is_filter(const char *option)
{
	return g_str_has_prefix(option, PLANNER_INCLUDE) ||
	       g_str_has_prefix(option, PLANNER_EXCLUDE);
}

/* Returns the pattern of an option that has to match a function, or NULL for any other option. */
static inline const char *planner_pattern(const char *option)
{
	if (g_str_has_prefix(option, PLANNER_TRACE) || g_str_has_prefix(option, PLANNER_INCLUDE))
		return strchr(option, '=') + 1;
	if (g_str_has_prefix(option, PLANNER_WATCH) || g_str_has_prefix(option, PLANNER_ALLOCATOR))
		return strchr(option, ':') + 1;
	return NULL;
}

/* Returns the part of a pattern that a misspelt name is compared with. The caller frees it. */
static inline char *planner_pattern_stem(const char *pattern)
{
	g_autofree char *function = g_strndup(pattern, strcspn(pattern, "@"));
	g_auto(GStrv) parts = g_strsplit(function, "*", -1);

	return g_strjoinv("", parts);
}
