#include "cli/baseline.h"

#include "analysis/symbols/spares.h"

Summary *baseline_load(const char *path, const Input *filters, GError **error)
{
	if (!input_is_trace(path))
		return summary_read(path, error);

	g_autofree char *spares = spares_folder();
	Input input = *filters;

	/* Between two recordings, the program is usually rebuilt in place. */
	input.spares = spares;
	input.folders = (char *[]){ (char *)path, NULL };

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
