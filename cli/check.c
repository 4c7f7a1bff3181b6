/* weft check: checks a trace against limits, and gives the result in its exit status. */
#include <string.h>

#include "analysis/compare/check.h"
#include "analysis/load/recordings.h"
#include "analysis/subjects/heap/heap-profile.h"
#include "analysis/subjects/threads/threads-profile.h"
#include "analysis/writer/plain-text.h"
#include "cli/commands.h"
#include "cli/options/baseline.h"
#include "cli/options/console.h"
#include "cli/options/limits.h"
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
	char **baselines;
	gboolean each_executable;
	int top;
	gboolean all_frames;
	gboolean json;
} Request;

static void request_clear(Request *request)
{
	input_clear(&request->input);
	g_strfreev(request->maxima);
	g_strfreev(request->growths);
	g_strfreev(request->baselines);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Request, request_clear)

static void add_zero_limit(GArray *limits, bool wanted, LimitKind kind, const Metric *metric)
{
	g_array_append_vals(limits, &(Limit){ .kind = kind, .metric = metric }, wanted);
}

static bool parse_limits(const Request *request, GArray *limits, GError **error)
{
	add_zero_limit(limits, request->no_alloc, LIMIT_MAX, &alloc_count_metric);
	add_zero_limit(limits, request->no_lock_wait, LIMIT_MAX, &lock_wait_count_metric);
	add_zero_limit(limits, request->no_block, LIMIT_MAX, &blocked_time_metric);
	if (!limits_parse(limits, LIMIT_MAX, request->maxima, error) ||
	    !limits_parse(limits, LIMIT_GROWTH, request->growths, error))
		return false;
	add_zero_limit(limits, request->no_deadlock, LIMIT_DEADLOCKS, NULL);
	add_zero_limit(limits, request->no_inversion, LIMIT_INVERSIONS, NULL);
	return limits->len || fail_usage(error, "no limit given");
}

static bool check_request(const Request *request, GError **error)
{
	const char *function = input_under(&request->input);
	const char *problem = NULL;

	if (!request->growths != !request->baselines)
		problem = "--max-growth and --baseline go together";
	else if (request->baselines && request->input.pid)
		problem = "a pid means nothing in a baseline, so --pid cannot go with one";
	else if (function && request->baselines && g_str_has_suffix(function, ")"))
		problem = "a baseline does not tell overloads apart; leave out the parameters";
	else if (request->input.libraries && !function)
		problem = "--library goes with --under";
	else if (request->each_executable && request->input.executable)
		problem = "choose one of --executable and --each-executable";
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
	Selection selection = profile->selection;

	/* The stacks that may or may not lie under the function are needed too, if any are kept. */
	if (!request->each_executable && !profile->under_is_span)
		filters.under = filters.libraries = NULL;

	g_autoptr(Summary) baseline =
		baseline_load_runs(request->baselines, &filters, request->each_executable, error);

	if (!baseline)
		return NULL;
	if (profile->under_is_span && baseline->not_found)
		return fail_null(error, "%s has no span %s", baseline->path, selection.under);
	if (baseline->has_only_totals && selection.under && !baseline->under)
		return fail_null(error, "%s has only totals, so it must be saved with --under too",
				 baseline->path);
	if (baseline->executables)
		selection.executable = NULL;

	g_autofree char *wanted = summary_describe_selection(&selection);

	return baseline_check_filters(baseline, wanted, error) &&
			       baseline_check_under(baseline, selection.under, error)
		       ? g_steal_pointer(&baseline)
		       : NULL;
}

/* Returns the part of @baseline that @profile is compared with, or NULL. */
static const Summary *match_baseline(const Summary *baseline, const Profile *profile)
{
	if (!baseline || !baseline->executables || !profile->selection.executable)
		return baseline;

	g_autofree char *name = process_executable_name(profile->processes->pdata[0]);
	g_autofree char *plain = plain_text(name);

	return g_hash_table_lookup(baseline->executables, plain);
}

typedef enum {
	LIMITS_ON_METRICS = 1 << 0,
	LIMITS_ON_FINDINGS = 1 << 1,
} LimitSet;

/* What stays the same for each executable. */
typedef struct {
	const Input *input;
	const GArray *limits;
	CheckInput whole;
	CheckOutput output;
} Checker;

static void check_profile(Checker *checker, const Profile *profile, LimitSet set)
{
	g_autoptr(GPtrArray) filter_problems = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) results =
		g_ptr_array_new_with_free_func((GDestroyNotify)check_result_free);
	CheckInput input = checker->whole;

	check_filters_match(checker->input, checker->whole.profile, filter_problems);
	input.profile = profile;
	input.scope = profile->under;
	input.baseline = match_baseline(input.baseline, profile);
	input.filter_problems = filter_problems;
	for_each_element(const Limit *, limit, checker->limits) {
		if (set & (limit_is_on_metric(limit) ? LIMITS_ON_METRICS : LIMITS_ON_FINDINGS))
			g_ptr_array_add(results, check_limit(&input, limit));
	}
	check_output_add(&checker->output, results, &input);
}

/* Running only some of the tests is common, so this is no reason to fail. */
static void warn_of_missing(const Summary *baseline, char **names)
{
	g_autoptr(GHashTable) present =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	Examples missing = { 0 };

	for (; *names; names++)
		g_hash_table_add(present, plain_text(*names));
	for_each_key(const char *, name, baseline->executables) {
		if (!g_hash_table_contains(present, name))
			examples_add(&missing, g_strdup(name));
	}

	g_autofree char *list = examples_take(&missing);

	if (list)
		notice_print("in the baseline, but not in the trace: %s", list);
}

/* A deadlock anywhere is a breach, so those limits are checked once. */
static bool check_each_executable(Checker *checker, GError **error)
{
	const Profile *whole = checker->whole.profile;
	g_auto(GStrv) names = input_list_executables(whole);

	if (checker->whole.baseline)
		warn_of_missing(checker->whole.baseline, names);
	check_profile(checker, whole, LIMITS_ON_FINDINGS);
	checker->output.hides_passes = true;
	for (char **name = names; *name; name++) {
		g_autoptr(Profile) part =
			input_load_executable(checker->input, whole, *name, error);

		if (!part)
			return false;
		check_profile(checker, part, LIMITS_ON_METRICS);
	}
	return true;
}

static int evaluate_limits(const Request *request, const GArray *limits, CheckInput whole,
			   GError **error)
{
	static const int statuses[] = { [OUTCOME_PASS] = 0,
					[OUTCOME_UNKNOWN] = EXIT_INCONCLUSIVE,
					[OUTCOME_BREACH] = EXIT_BREACH };
	TextOptions style = console_style();
	Checker checker = { &request->input, limits, whole,
			    .output = { { stdout, &style }, .is_json = request->json } };

	style.top = request->top;
	style.all_frames = request->all_frames;
	if (!request->each_executable)
		check_profile(&checker, whole.profile, LIMITS_ON_METRICS | LIMITS_ON_FINDINGS);
	else if (!check_each_executable(&checker, error))
		return 0;
	check_output_finish(&checker.output, &whole);
	return statuses[checker.output.outcome];
}

/* Deadlocks and inversions are looked for in all threads, and at all times. */
static Profile *load_unfiltered(const Input *input, const Profile *profile, GError **error)
{
	Selection selection = { .host = input->host,
				.pid = input->pid,
				.executable = input->executable };

	return input_load_again(input, profile, selection, error);
}

static int check(const Request *request, const GArray *limits, GError **error)
{
	const Input *input = &request->input;
	g_autoptr(GPtrArray) parts = g_ptr_array_new_with_free_func((GDestroyNotify)profile_free);
	g_autoptr(Profile) profile = input_load(input, error);
	g_autoptr(Profile) unfiltered = NULL;
	g_autoptr(Summary) baseline = NULL;

	if (!profile || !load_parts(input, parts, error))
		return 0;
	if ((request->no_deadlock || request->no_inversion) &&
	    (input->thread || input->from || input->to))
		unfiltered = load_unfiltered(input, profile, error);
	if (!*error && request->baselines)
		baseline = load_baseline(request, profile, error);
	if (*error)
		return 0;
	if (profile->selection.to_ns > profile_duration_ns(profile))
		notice_print(
			"the trace ends before --to, so only the time up to its end is judged");
	return evaluate_limits(request, limits,
			       (CheckInput){ profile, unfiltered ?: profile, profile->under,
					     baseline, .parts = parts },
			       error);
}

int command_check(char **argv, GError **error)
{
	g_auto(Request) request = { .input.allows_unknown_function = true };
	g_autoptr(GArray) limits = g_array_new(false, false, sizeof(Limit));
	g_autofree char *summary = build_help_summary();
	const struct command_help help = {
		.summary = summary,
		.examples =
			"  weft check --under=control_loop --no-alloc --no-block\n"
			"  weft check --max peak-bytes=64MiB --max live-bytes=0 --no-deadlock\n"
			"  weft check --baseline=main.trace --max-growth alloc-count=10%\n"
			"  weft check --baseline=gate.json --each-executable --max-growth peak-bytes=5%\n",
		.metrics = subjects_compared_metric_names,
	};
	const GOptionEntry options[] = {
		{ "max", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &request.maxima,
		  "Allow this much at most; may be repeated", "METRIC=AMOUNT" },
		{ "max-growth", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &request.growths,
		  "Allow this much over the baseline: 5ms, 10%, or the larger as in 10%,5ms",
		  "METRIC=AMOUNT" },
		{ "baseline", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &request.baselines,
		  "A trace, or a summary from 'weft diff --save'; repeat it for several runs",
		  "PATH" },
		{ "each-executable", 0, 0, G_OPTION_ARG_NONE, &request.each_executable,
		  "Apply each limit to each executable alone", NULL },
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
	return input_open(&request.input, request.baselines, NULL, error)
		       ? check(&request, limits, error)
		       : 0;
}
