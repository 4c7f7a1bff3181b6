#include "cli/options/calls-options.h"

#include "analysis/subjects/calls/calls-profile.h"
#include "analysis/subjects/cpu/cpu-profile.h"
#include "cli/options/options.h"

static CallsView view;
static gboolean flat;
static gboolean tree;
static gboolean per_thread;
static int depth;
static char *function;
static char *order;

const char *const calls_options_sort_keys[] = { [CALLS_BY_SELF] = "self",
						[CALLS_BY_INCLUSIVE] = "inclusive",
						[CALLS_BY_COUNT] = "calls",
						NULL };

const GOptionEntry calls_options[] = {
	{ "flat", 0, 0, G_OPTION_ARG_NONE, &flat, "With calls or cpu: only the list of functions",
	  NULL },
	{ "tree", 0, 0, G_OPTION_ARG_NONE, &tree, "With calls or cpu: only the tree", NULL },
	{ "function", 0, 0, G_OPTION_ARG_FILENAME, &function,
	  "With calls or cpu: the callers and callees of this function", "NAME" },
	{ "per-thread", 0, 0, G_OPTION_ARG_NONE, &per_thread, "With calls: each thread on its own",
	  NULL },
	{ "sort", 0, 0, G_OPTION_ARG_FILENAME, &order,
	  "With calls or cpu: list by self (the default), inclusive or calls", "KEY" },
	{ "depth", 0, 0, G_OPTION_ARG_INT, &depth,
	  "With calls or cpu: count deeper ones as part of their callers", "N" },
	{ "include", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &view.include,
	  "With calls or cpu: only this function and what it calls; takes * and ?, and may be repeated",
	  "NAME" },
	{ "exclude", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &view.exclude,
	  "With calls or cpu: count this function, and what it calls, as part of its callers",
	  "NAME" },
	G_OPTION_ENTRY_NULL,
};

static bool has_function(const CallTree *calls, const char *pattern)
{
	for_each_item(const CallRow *, row, calls->rows) {
		if (call_function_matches(row->function, pattern))
			return true;
	}
	return false;
}

static bool check_name(const CallTree *calls, const char *option, const char *pattern,
		       GError **error)
{
	if (!g_utf8_validate(pattern, -1, NULL))
		return fail_usage(error, "%s takes a name in UTF-8", option);
	return has_function(calls, pattern) ||
	       fail(error,
		    "%s: no function '%s' was called; give the whole name, or use * as in '*%s*'",
		    option, pattern, pattern);
}

/* An --include pattern must match a function. An --exclude pattern need not. */
static bool check_filters(const CallTree *calls, GError **error)
{
	for (char **pattern = view.include; pattern && *pattern; pattern++) {
		if (!check_name(calls, "--include", *pattern, error))
			return false;
	}
	for (char **pattern = view.exclude; pattern && *pattern; pattern++) {
		if (!g_utf8_validate(*pattern, -1, NULL))
			return fail_usage(error, "--exclude takes a name in UTF-8");
	}
	return true;
}

const char *calls_options_layout_flag(void)
{
	return flat         ? "--flat"
	       : tree       ? "--tree"
	       : function   ? "--function"
	       : per_thread ? "--per-thread"
	       : order      ? "--sort"
			    : NULL;
}

bool calls_options_are_given(void)
{
	return calls_options_layout_flag() || depth || view.include || view.exclude;
}

/* Without a report's name, the options are for the calls, unless the trace has only CPU samples. */
static bool choose_report(const Profile *profile, CallOrder chosen, const Report **report,
			  GError **error)
{
	bool needs_calls = per_thread || chosen == CALLS_BY_COUNT;

	if (!*report)
		*report = !needs_calls && !calls_profile(profile) && cpu_profile(profile)
				  ? &cpu_report
				  : &calls_report;
	if (*report == &cpu_report && per_thread)
		return fail_usage(
			error, "--per-thread is for 'weft report calls'; with cpu, use --thread");
	if (*report == &cpu_report && needs_calls)
		return fail_usage(
			error,
			"--sort=calls is for 'weft report calls', as samples count no calls");
	return *report == &calls_report || *report == &cpu_report ||
	       fail_usage(error,
			  "--flat, --tree, --function, --per-thread, --sort, --depth, --include "
			  "and --exclude are for 'weft report calls' and 'weft report cpu'");
}

/* Returns NULL if the report's subject was not recorded. */
static CallGraph *find_graph(const Profile *profile, const Report *report)
{
	if (!profile_result(profile, report->subject))
		return NULL;
	if (report == &calls_report)
		return calls_profile(profile)->graph;
	cpu_profile(profile)->has_view = true;
	return cpu_profile_graph(profile);
}

/* For calls, --under is another name for --include. CPU samples are already limited by it. */
static bool apply_under(const Profile *profile, GError **error)
{
	static char *under[2];

	if (!profile->selection.under || profile->under_is_span || !calls_profile(profile))
		return true;
	if (view.include)
		return fail_usage(error, "choose one of --under and --include");
	under[0] = (char *)profile->selection.under;
	call_graph_view(calls_profile(profile)->graph, &(CallsView){ .include = under });
	return true;
}

bool calls_options_apply(Profile *profile, const Report **report, GError **error)
{
	int chosen = order ? options_choose("sort key", order, calls_options_sort_keys, error)
			   : CALLS_BY_SELF;

	if (chosen < 0 || !apply_under(profile, error))
		return false;
	if (depth < 0)
		return fail_usage(error, "--depth takes a number of calls, not %d", depth);
	if (order && !flat && (tree || function))
		return fail_usage(
			error,
			"--sort orders the list of functions, which %s leaves out; add --flat",
			tree ? "--tree" : "--function");
	if (!calls_options_are_given())
		return true;
	if (!choose_report(profile, chosen, report, error))
		return false;

	CallGraph *graph = find_graph(profile, *report);

	if (!graph)
		return true;
	if (!check_filters(graph->tree, error))
		return false;
	view.include = view.include ? view.include : graph->view.include;
	view.depth = depth;
	view.function = function;
	view.order = chosen;
	view.only_flat = flat;
	view.only_tree = tree;
	view.per_thread = per_thread;
	call_graph_view(graph, &view);
	return !function || check_name(graph->tree, "--function", function, error);
}
