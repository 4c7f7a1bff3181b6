#include "cli/options/baseline.h"

#include "analysis/subjects/spans/span-rule.h"
#include "analysis/writer/plain-text.h"
#include "cli/options/input-path.h"

bool baseline_check_under(const Summary *baseline, const char *function, GError **error)
{
	return !baseline->under || g_strcmp0(baseline->under, function) == 0 ||
	       fail(error, "%s was saved with --under=%s, so compare it with that too",
		    baseline->path, baseline->under);
}

bool baseline_check_span(const Summary *baseline, const char *span, GError **error)
{
	return baseline->under ||
	       fail(error,
		    "%s does not say what lies in the span %s; save it with the same --span and --under",
		    baseline->path, span);
}

static Summary *read_summary(const char *name, const Input *filters, GError **error)
{
	const char *function = input_under(filters);
	g_autoptr(Summary) summary = summary_read(input_path_find(name)->path, error);

	if (!summary)
		return NULL;
	for (Summary *part = summary; part; part = part->pthread_only) {
		g_free(part->path);
		part->path = g_utf8_make_valid(name, -1);
	}
	if (function && !baseline_check_under(summary, function, error))
		return NULL;
	if (span_rules_define((const char *const *)filters->spans, function) &&
	    !baseline_check_span(summary, function, error))
		return NULL;
	if (function && !summary->under)
		summary_narrow(summary, function);
	return g_steal_pointer(&summary);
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
	/* The function may be on only one side. */
	input.allows_unknown_function = true;
	if (!input_check_functions(&input, error) || !input_open(&input, NULL, NULL, error))
		return NULL;
	if (!input_is_trace(path))
		return read_summary(path, filters, error);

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

bool baseline_check_pair(const Summary *before, const Summary *after, GError **error)
{
	if (before->not_found && after->not_found) {
		g_autofree char *plain = plain_text(after->not_found);

		return fail(error, "--under: %s", plain);
	}
	return baseline_check_filters(before, after->selection, error) &&
	       baseline_check_under(before, after->under, error) &&
	       baseline_check_under(after, before->under, error);
}
