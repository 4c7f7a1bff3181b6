#include "cli/options/baseline.h"

#include "cli/options/input-path.h"

static Summary *read_summary(const char *name, GError **error)
{
	Summary *summary = summary_read(input_path_find(name)->path, error);

	if (summary) {
		g_free(summary->path);
		summary->path = g_utf8_make_valid(name, -1);
	}
	return summary;
}

bool baseline_open(const char *path, const char *other_path, const Input *filters,
		   const char *output, GError **error)
{
	Input input = { .folders = (char *[]){ (char *)path, NULL }, .symbols = filters->symbols };

	return input_open(&input, other_path, output, error);
}

Summary *baseline_load(const char *path, const Input *filters, GError **error)
{
	Input input = *filters;

	input.folders = (char *[]){ (char *)path, NULL };
	/* A summary is narrowed to a function afterwards, by its names. */
	input.under = input.libraries = NULL;
	if (!input_open(&input, NULL, NULL, error))
		return NULL;
	if (!input_is_trace(path))
		return read_summary(path, error);

	g_autoptr(Profile) profile = input_load(&input, error);

	return profile ? summary_of(profile, path) : NULL;
}

bool baseline_check_filters(const Summary *baseline, const char *selection, GError **error)
{
	return g_str_equal(baseline->selection, selection) ||
	       fail(error,
		    "%s has the figures for %s, and the other side those for %s; save and compare "
		    "with the same filters",
		    baseline->path, *baseline->selection ? baseline->selection : "the whole trace",
		    *selection ? selection : "the whole trace");
}
