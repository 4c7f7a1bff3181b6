/* Narrows a saved summary to one function. It has only names, so tail calls cannot be followed. */
#include "analysis/compare/summary.h"
#include "analysis/symbols/function-search.h"
#include "analysis/writer/plain-text.h"

bool summary_line_has(const char *line, const char *typed)
{
	g_auto(GStrv) names = g_strsplit(line, ";", -1);

	for (char **name = names; *name; name++) {
		if (function_name_matches(typed, *name, NULL))
			return true;
	}
	return false;
}

char *summary_describe_untimed(const Summary *summary, const Metric *metric, const char *function)
{
	if (!metric->untimed)
		return NULL;
	for_each_key(const char *, line, summary_metric(summary, metric->untimed)->stacks) {
		const char *last = strrchr(line, ';');
		g_autofree char *callers = g_strndup(line, last ? last - line : 0);

		if (summary_line_has(line, function) && !summary_line_has(callers, function))
			return uncertainty_describe_untimed(function);
	}
	return NULL;
}

void summary_note_untimed(Summary *summary)
{
	for_each_metric(metric, subjects_compared_metrics()) {
		char *gap = summary_describe_untimed(summary, metric, summary->under);

		if (gap)
			g_ptr_array_add(summary_metric(summary, metric)->gaps, gap);
	}
}

struct narrowing {
	const char *function;
	Suggestions *suggestions;
	bool found;
};

static gboolean is_outside(void *line, G_GNUC_UNUSED void *cost, void *data)
{
	struct narrowing *narrowing = data;

	if (summary_line_has(line, narrowing->function)) {
		narrowing->found = true;
		return false;
	}

	g_auto(GStrv) names = g_strsplit(line, ";", -1);

	for (char **name = names; !narrowing->found && *name; name++)
		suggestions_consider(narrowing->suggestions, *name);
	return true;
}

static void narrow_part(Summary *part, struct narrowing *narrowing)
{
	for_each_metric(metric, subjects_summarized_metrics())
		g_hash_table_foreach_remove(summary_metric(part, metric)->stacks, is_outside,
					    narrowing);
	g_hash_table_remove_all(part->locks);
	part->under = plain_text(narrowing->function);
}

void summary_narrow(Summary *summary, const char *function)
{
	g_autoptr(Suggestions) suggestions = suggestions_new(function);
	struct narrowing narrowing = { function, suggestions, false };

	narrow_part(summary, &narrowing);
	summary_note_untimed(summary);
	if (summary->pthread_only)
		narrow_part(summary->pthread_only, &narrowing);

	g_autofree char *names = suggestions_format(suggestions);

	if (!narrowing.found)
		summary->not_found = g_strdup_printf(
			"no stack in %s has a function %s; %s%s%s", summary->path, function,
			names ? "did you mean " : "check the name", names ?: "", names ? "?" : "");
}
