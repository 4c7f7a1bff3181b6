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
	if (function && !summary->under && summary->has_only_totals)
		return fail_null(error, "%s has only totals, so it must be saved with --under too",
				 summary->path);
	if (function && !summary->under)
		summary_narrow(summary, function);
	return g_steal_pointer(&summary);
}

bool baseline_open(char **paths, const Input *filters, const char *output, GError **error)
{
	return input_open(&(Input){ .folders = paths, .symbols = filters->symbols }, NULL, output,
			  error);
}

static Summary *totals_of(const Profile *profile, const char *path)
{
	g_autoptr(Summary) summary = summary_of(profile, path);

	return summary_totals(summary);
}

static Summary *divide(const Input *input, const Profile *whole, const char *path, GError **error)
{
	g_autoptr(Summary) summary = totals_of(whole, path);
	g_auto(GStrv) names = input_list_executables(whole);

	for (char **name = names; *name; name++) {
		g_autoptr(Profile) part = input_load_executable(input, whole, *name, error);

		if (!part)
			return NULL;
		summary_add_executable(summary, *name, totals_of(part, path));
	}
	return g_steal_pointer(&summary);
}

static Summary *load_run(const char *path, const Input *filters, bool each_executable,
			 GError **error)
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

	if (!profile)
		return NULL;
	return each_executable ? divide(&input, profile, path, error) : summary_of(profile, path);
}

Summary *baseline_load(const char *path, const Input *filters, GError **error)
{
	return load_run(path, filters, false, error);
}

/* A metric that only some runs have would be left out without a word. */
static bool check_same_metrics(const Summary *first, const Summary *other, GError **error)
{
	for_each_metric(metric, subjects_compared_metrics()) {
		bool first_lacks =
			summary_metric(first, metric)->accuracy.coverage == COVERAGE_NONE;

		if (first_lacks !=
		    (summary_metric(other, metric)->accuracy.coverage == COVERAGE_NONE))
			return fail(error, "%s has %s, and %s does not; record all runs alike",
				    (first_lacks ? other : first)->path, metric->name,
				    (first_lacks ? first : other)->path);
	}
	return true;
}

Summary *baseline_load_runs(char **paths, const Input *filters, bool each_executable,
			    GError **error)
{
	g_autoptr(GPtrArray) summaries =
		g_ptr_array_new_with_free_func((GDestroyNotify)summary_free);
	unsigned runs = 0;

	for (; *paths; paths++) {
		Summary *summary = load_run(*paths, filters, each_executable, error);

		if (!summary)
			return NULL;
		g_ptr_array_add(summaries, summary);

		const Summary *first = summaries->pdata[0];

		if (!summary->executables && (each_executable || first->executables))
			return fail_null(
				error,
				"%s has no figures for each executable; make it with 'weft diff --save=FILE --each-executable'",
				summary->path);
		if (summary->executables && !first->executables)
			return fail_null(
				error, "%s was saved with --each-executable, so give that here too",
				summary->path);
		if (summary != first && (!baseline_check_pair(first, summary, error) ||
					 !check_same_metrics(first, summary, error)))
			return NULL;
		if ((runs += summary->runs) > SUMMARY_RUNS_MAX)
			return fail_null(error, "a baseline has at most %d runs", SUMMARY_RUNS_MAX);
	}
	return summaries->len > 1 ? summary_merge(summaries)
				  : g_ptr_array_steal_index(summaries, 0);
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
