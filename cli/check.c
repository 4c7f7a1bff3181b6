/* weft check: checks a trace against limits, and gives the result in its exit status. */
#include <string.h>

#include "analysis/compare/check.h"
#include "analysis/load/recordings.h"
#include "analysis/subjects/heap/heap-profile.h"
#include "analysis/subjects/threads/threads-profile.h"
#include "cli/commands.h"
#include "cli/options/baseline.h"
#include "cli/options/console.h"
#include "cli/options/quantity.h"
#include "os/notice.h"

#define EXIT_BREACH 1
#define HELP_WIDTH 80
#define METRICS_COLUMN 26

static void append_metrics(GString *text, Unit unit, const char *title)
{
	size_t line = text->len;

	g_string_append_printf(text, "\n  %-*s", METRICS_COLUMN - 3, title);
	for_each_metric(metric, subjects_compared_metrics()) {
		if (metric->unit != unit)
			continue;
		if (text->len - line + strlen(metric->name) >= HELP_WIDTH) {
			line = text->len;
			g_string_append_printf(text, "\n%*s", METRICS_COLUMN - 1, "");
		}
		g_string_append_printf(text, " %s", metric->name);
	}
}

static char *build_help_summary(void)
{
	GString *text = g_string_new(
		"Hold a trace to limits. The exit status is 0 if it keeps them all, 1 if it\n"
		"breaches one, and 2 if there is no telling: the output then says how to record.\n\n"
		"Metrics:");

	append_metrics(text, UNIT_NS, "a time, such as 20ms:");
	append_metrics(text, UNIT_BYTES, "a size, such as 64MiB:");
	append_metrics(text, UNIT_COUNT, "a count:");
	return g_string_free(text, false);
}

typedef struct {
	Input input;
	char **maxima;
	char **growths;
	gboolean no_alloc;
	gboolean no_lock_wait;
	gboolean no_block;
	gboolean no_deadlock;
	gboolean no_inversion;
	char *baseline;
	int top;
	gboolean all_frames;
	gboolean json;
} Request;

static void request_clear(Request *request)
{
	input_clear(&request->input);
	g_strfreev(request->maxima);
	g_strfreev(request->growths);
	g_free(request->baseline);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Request, request_clear)

/* Accepts counts as weft prints them (120,315) and as people write them (1e6 or 10k). */
static bool parse_count(const char *name, const char *text, uint64_t *count, GError **error)
{
	g_autoptr(GString) digits = g_string_new(text);
	char *rest;

	if (g_regex_match_simple("^[0-9]{1,3}(,[0-9]{3})+$", text, 0, 0))
		g_string_replace(digits, ",", "", 0);

	double number = g_ascii_strtod(digits->str, &rest);
	double factor = g_str_equal(rest, "k") ? 1e3 : g_str_equal(rest, "M") ? 1e6 : !*rest;

	if (rest == digits->str || factor == 0 || !(number >= 0 && number * factor < 1e18))
		return fail_usage(error, "%s takes a number such as 500 or 10k, not '%s'", name,
				  text);
	*count = (uint64_t)(number * factor + (factor > 1 ? 0.5 : 0));
	return true;
}

static bool parse_amount(const Metric *metric, const char *text, uint64_t *amount, GError **error)
{
	if (metric->unit == UNIT_COUNT)
		return parse_count(metric->name, text, amount, error);
	if (metric->unit == UNIT_BYTES)
		return quantity_parse_size(metric->name, text, amount, error);
	/* Require a unit. Nanoseconds copied from the JSON would otherwise be read as seconds. */
	if (*text && !g_ascii_isalpha(text[strlen(text) - 1]) && g_ascii_strtod(text, NULL) > 0)
		return fail_usage(error, "%s takes a time such as 1.5s or 200ms, not '%s'",
				  metric->name, text);
	return quantity_parse_time(metric->name, text, amount, error);
}

static bool parse_limit(const char *text, Limit *limit, GError **error)
{
	g_auto(GStrv) sides = g_strsplit(text, "=", 2);

	if (g_strv_length(sides) != 2)
		return fail_usage(error,
				  "a limit is METRIC=AMOUNT, such as peak-bytes=64MiB, not '%s'",
				  text);

	limit->metric = input_choose_metric("metric", g_strstrip(sides[0]), true, error);
	const char *amount = g_strstrip(sides[1]);
	char *rest;

	if (!limit->metric)
		return false;
	if (!g_str_has_suffix(amount, "%"))
		return parse_amount(limit->metric, amount, &limit->amount, error);
	if (limit->kind != LIMIT_GROWTH)
		return fail_usage(error, "a percentage needs --max-growth and --baseline");
	limit->kind = LIMIT_GROWTH_PERCENT;
	limit->percent = g_ascii_strtod(amount, &rest);
	return (rest != amount && g_str_equal(rest, "%") && isfinite(limit->percent) &&
		limit->percent >= 0) ||
	       fail_usage(error, "'%s' is no percentage of growth, such as 10%%", amount);
}

static bool add_limits(GArray *limits, LimitKind kind, char **texts, GError **error)
{
	for (; texts && *texts; texts++) {
		Limit limit = { .kind = kind };

		if (!parse_limit(*texts, &limit, error))
			return false;
		g_array_append_val(limits, limit);
	}
	return true;
}

static void add_zero_limit(GArray *limits, bool wanted, LimitKind kind, const Metric *metric)
{
	g_array_append_vals(limits, &(Limit){ .kind = kind, .metric = metric }, wanted);
}

static bool parse_limits(const Request *request, GArray *limits, GError **error)
{
	add_zero_limit(limits, request->no_alloc, LIMIT_MAX, &alloc_count_metric);
	add_zero_limit(limits, request->no_lock_wait, LIMIT_MAX, &lock_wait_count_metric);
	add_zero_limit(limits, request->no_block, LIMIT_MAX, &blocked_time_metric);
	if (!add_limits(limits, LIMIT_MAX, request->maxima, error) ||
	    !add_limits(limits, LIMIT_GROWTH, request->growths, error))
		return false;
	add_zero_limit(limits, request->no_deadlock, LIMIT_DEADLOCKS, NULL);
	add_zero_limit(limits, request->no_inversion, LIMIT_INVERSIONS, NULL);
	return limits->len || fail_usage(error, "no limit given");
}

static bool check_request(const Request *request, GError **error)
{
	const char *function = input_under(&request->input);
	const char *problem = NULL;

	if (!request->growths != !request->baseline)
		problem = "--max-growth and --baseline go together";
	else if (request->baseline && request->input.pid)
		problem = "a pid means nothing in a baseline, so --pid cannot go with one";
	else if (function && request->baseline && g_str_has_suffix(function, ")"))
		problem = "a baseline does not tell overloads apart; leave out the parameters";
	else if (request->input.libraries && !function)
		problem = "--library goes with --under";
	else if (request->top < 0)
		problem = "--top takes a number of stacks";
	return problem ? fail_usage(error, "%s", problem)
		       : input_check_functions(&request->input, error);
}

/* Loads each of several traces alone. Merged, one that has a metric hides that another lacks it. */
static bool load_parts(const Input *input, GPtrArray *parts, GError **error)
{
	for (char **folder = input->folders; folder && input->folders[1] && *folder; folder++) {
		Input alone = { .folders = (char *[]){ *folder, NULL },
				.symbols = input->symbols,
				.recording = RECORDING_ALL };
		Profile *part = input_load(&alone, error);

		if (!part)
			return false;
		g_ptr_array_add(parts, part);
	}
	return true;
}

/* A filter that selects nothing would pass every limit, so it makes the result inconclusive. */
static void check_filters_match(const Input *input, const Profile *profile,
				GPtrArray *filter_problems)
{
	g_autofree char *names = examples_list(&profile->thread_names);

	if (input->from && profile->selection.from_ns >= profile_duration_ns(profile))
		g_ptr_array_add(filter_problems, g_strdup("the trace ends before --from"));
	if (input->thread && !profile->has_selected_thread)
		g_ptr_array_add(
			filter_problems,
			g_strdup_printf(
				"the trace has no thread '%s'%s%s%s: either the name is wrong, or the thread recorded "
				"nothing, which --under with its function can show",
				input->thread, names ? " (it has " : "", names ?: "",
				names ? ")" : ""));
}

static Summary *load_baseline(const Request *request, const Profile *profile, GError **error)
{
	Input filters = request->input;

	/* The stacks that may or may not lie under the function are needed too. */
	if (!profile->under_is_span)
		filters.under = filters.libraries = NULL;

	g_autoptr(Summary) baseline = baseline_load(request->baseline, &filters, error);
	g_autofree char *selection = summary_describe_selection(&profile->selection);

	if (baseline && profile->under_is_span && baseline->not_found)
		return fail_null(error, "%s has no span %s", baseline->path,
				 profile->selection.under);
	return baseline && baseline_check_filters(baseline, selection, error) &&
			       baseline_check_under(baseline, profile->selection.under, error)
		       ? g_steal_pointer(&baseline)
		       : NULL;
}

static int evaluate_limits(const Request *request, const GArray *limits, const CheckInput *input)
{
	static const int statuses[] = { [OUTCOME_PASS] = 0,
					[OUTCOME_UNKNOWN] = EXIT_INCONCLUSIVE,
					[OUTCOME_BREACH] = EXIT_BREACH };
	g_autoptr(GPtrArray) results =
		g_ptr_array_new_with_free_func((GDestroyNotify)check_result_free);
	TextOptions style = console_style();

	style.top = request->top;
	style.all_frames = request->all_frames;
	for (unsigned i = 0; i < limits->len; i++)
		g_ptr_array_add(results, check_limit(input, &g_array_index(limits, Limit, i)));
	if (request->json)
		check_print_json(results, input, request->top, stdout);
	else
		check_print(results, input, &style, stdout);
	return statuses[check_outcome(results)];
}

static int check(const Request *request, const GArray *limits, GError **error)
{
	const Input *input = &request->input;
	g_autoptr(GPtrArray) parts = g_ptr_array_new_with_free_func((GDestroyNotify)profile_free);
	g_autoptr(GPtrArray) filter_problems = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(Profile) profile = input_load(input, error);
	g_autoptr(Profile) unfiltered = NULL;
	g_autoptr(Summary) baseline = NULL;

	if (!profile || !load_parts(input, parts, error))
		return 0;
	if ((request->no_deadlock || request->no_inversion) &&
	    (input->thread || input->from || input->to))
		unfiltered = input_load_again(input, profile,
					      (Selection){ .host = input->host,
							   .pid = input->pid,
							   .executable = input->executable },
					      error);
	if (!*error && request->baseline)
		baseline = load_baseline(request, profile, error);
	if (*error)
		return 0;
	check_filters_match(input, profile, filter_problems);
	if (profile->selection.to_ns > profile_duration_ns(profile))
		notice_print(
			"the trace ends before --to, so only the time up to its end is judged");
	return evaluate_limits(request, limits,
			       &(CheckInput){ profile, unfiltered ? unfiltered : profile,
					      profile->under, baseline, filter_problems, parts });
}

int command_check(char **argv, GError **error)
{
	g_auto(Request) request = { .input.allows_unknown_function = true };
	g_autoptr(GArray) limits = g_array_new(false, false, sizeof(Limit));
	g_autofree char *summary = build_help_summary();
	const struct command_help help = {
		.summary = summary,
		.examples = "  weft check --under=control_loop --no-alloc --no-block\n"
			    "  weft check --max peak-bytes=64MiB --max live-bytes=0 --no-deadlock\n"
			    "  weft check --baseline=main.trace --max-growth alloc-count=10%\n",
		.metrics = subjects_compared_metric_names,
	};
	const GOptionEntry options[] = {
		{ "max", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &request.maxima,
		  "Allow this much at most; may be repeated", "METRIC=AMOUNT" },
		{ "max-growth", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &request.growths,
		  "Allow this amount or percentage over the baseline", "METRIC=AMOUNT" },
		{ "baseline", 0, 0, G_OPTION_ARG_FILENAME, &request.baseline,
		  "A trace, or a summary from 'weft diff --save'", "PATH" },
		{ "no-alloc", 0, 0, G_OPTION_ARG_NONE, &request.no_alloc,
		  "The same as --max alloc-count=0", NULL },
		{ "no-lock-wait", 0, 0, G_OPTION_ARG_NONE, &request.no_lock_wait,
		  "The same as --max lock-wait-count=0", NULL },
		{ "no-block", 0, 0, G_OPTION_ARG_NONE, &request.no_block,
		  "The same as --max blocked-time=0", NULL },
		{ "no-deadlock", 0, 0, G_OPTION_ARG_NONE, &request.no_deadlock,
		  "Allow no deadlock, anywhere", NULL },
		{ "no-inversion", 0, 0, G_OPTION_ARG_NONE, &request.no_inversion,
		  "Allow no lock order that could deadlock, anywhere", NULL },
		{ "library", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &request.input.libraries,
		  "Look for the function of --under in this library too", "FILE" },
		INPUT_OPTIONS(&request.input),
		{ "top", 0, 0, G_OPTION_ARG_INT, &request.top,
		  "Show this many stacks for each limit", "N" },
		{ "all-frames", 0, 0, G_OPTION_ARG_NONE, &request.all_frames,
		  "Also show the frames of libc and of the C++ library", NULL },
		{ "json", 0, 0, G_OPTION_ARG_NONE, &request.json, "Write JSON", NULL },
		G_OPTION_ENTRY_NULL,
	};
	g_auto(GStrv) operands = options_parse(argv, &help, options, error);

	if (!operands || !input_reject_operands(operands, error) ||
	    !parse_limits(&request, limits, error) || !check_request(&request, error))
		return 0;
	return input_open(&request.input, request.baseline, NULL, error)
		       ? check(&request, limits, error)
		       : 0;
}
