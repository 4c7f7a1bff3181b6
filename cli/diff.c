/* weft diff: shows what got better or worse between two traces. */
#include "analysis/compare/difference.h"
#include "analysis/html/html.h"
#include "analysis/writer/plain-text.h"
#include "cli/commands.h"
#include "cli/options/baseline.h"
#include "cli/options/console.h"
#include "os/notice.h"

static const struct command_help help = {
	.operands = "[BEFORE [AFTER]]",
	.summary = "Compare two recordings by the names of their locks and functions. Each is a\n"
		   "trace's folder, an archive, or a summary from --save. BEFORE defaults to\n"
		   "" DEFAULT_TRACE ".old, and AFTER to " DEFAULT_TRACE ".",
	.examples = "  weft record -- ./app; make; weft record -- ./app; weft diff\n"
		    "  weft diff --save=main.json weft.trace\n"
		    "  weft diff --save=gate.json --each-executable run-*.trace\n"
		    "  weft diff main.json weft.trace --metric=alloc-bytes --inclusive\n"
		    "  weft diff --html change.html\n"
		    "  weft diff --folded --metric=cpu | flamegraph.pl > change.svg\n",
	.metrics = subjects_compared_metric_names,
};

struct request {
	Input filters;
	const Metric *metric; /* NULL to compare all metrics. */
	int top;
	gboolean inclusive;
	gboolean json;
	gboolean folded;
	gboolean each_executable;
	const char *page; /* The file for --html, or NULL. */
};

/* A summary has no hosts, threads or times, so any filters must be those it was saved with. */
static bool check_summary_filters(const Summary *summary, const Input *filters, GError **error)
{
	Selection selection;

	if (!input_select(filters, &selection, error))
		return false;

	g_autofree char *wanted = summary_describe_selection(&selection);

	return !*wanted || g_str_equal(wanted, summary->selection) ||
	       fail(error,
		    "a summary cannot be filtered; give the filters to --save, with the trace");
}

static bool save(const char *path, char **operands, const struct request *request, GError **error)
{
	const Input *filters = &request->filters;
	char **traces = operands[0] ? operands : (char *[]){ DEFAULT_TRACE, NULL };

	if (!baseline_open(traces, filters, path, error))
		return false;

	g_autoptr(Summary) summary =
		baseline_load_runs(traces, filters, request->each_executable, error);

	if (!summary ||
	    (!input_is_trace(traces[0]) && !check_summary_filters(summary, filters, error)))
		return false;
	if (!baseline_check_pair(summary, summary, error))
		return false;
	if (summary->lost_binary && !summary->has_only_totals) {
		g_autofree char *binary = plain_text(summary->lost_binary);

		notice_print("%s is gone or was rebuilt, so the summary is good only for totals",
			     binary);
	}

	FILE *stream = console_open_output(path, error);

	if (stream)
		summary_write(summary, stream);
	return stream && console_close_output(stream, path, error);
}

static bool write_page(const Difference *difference, const struct request *request, GError **error)
{
	FILE *stream = console_open_output(request->page, error);

	if (stream)
		export_html(&(HtmlOptions){ .difference = difference, .top = request->top },
			    stream);
	return stream && console_close_output(stream, request->page, error);
}

static bool print(const Summary *before, const Summary *after, const struct request *request,
		  GError **error)
{
	g_autoptr(GError) cause = NULL;

	if (request->folded && !difference_check_stacks(before, after, request->metric, &cause)) {
		g_autofree char *plain = plain_text(cause->message);

		return fail(error, "%s", plain);
	}

	g_autoptr(Difference) difference =
		difference_new(before, after, request->metric, request->inclusive);
	TextOptions style = console_style();

	style.top = request->top;
	if (request->page)
		return write_page(difference, request, error);
	if (request->json)
		difference_print_json(difference, request->top, stdout);
	else if (request->folded)
		difference_print_folded(difference, request->metric, stdout);
	else
		difference_print(difference, &style, stdout);
	if (request->folded &&
	    (summary_metric(before, request->metric)->accuracy.coverage == COVERAGE_SAMPLED ||
	     summary_metric(after, request->metric)->accuracy.coverage == COVERAGE_SAMPLED))
		notice_print("%s is estimated from samples", request->metric->name);
	for (unsigned i = 0; request->folded && i < difference->notes->len; i++)
		console_warn_untrusted(difference->notes->pdata[i]);
	return true;
}

static bool is_default_trace(const char *path)
{
	g_autofree char *given = g_canonicalize_filename(path, NULL);
	g_autofree char *usual = g_canonicalize_filename(DEFAULT_TRACE, NULL);

	return g_str_equal(given, usual);
}

static bool compare(char **operands, const struct request *request, GError **error)
{
	const char *first = operands[0] ? operands[0] : DEFAULT_TRACE ".old";
	const char *second = operands[0] && operands[1] ? operands[1] : DEFAULT_TRACE;

	if (operands[0] && operands[1] && !options_reject_operands(operands + 2, error))
		return false;
	if (operands[0] && !operands[1] && is_default_trace(first))
		return fail_usage(error,
				  "one trace alone is BEFORE, so %s would be compared with itself",
				  first);
	if (!operands[0] && !g_file_test(first, G_FILE_TEST_EXISTS))
		return fail(error, "there is no %s here; record twice, or name BEFORE and AFTER",
			    first);
	if (!baseline_open((char *[]){ (char *)first, (char *)second, NULL }, &request->filters,
			   request->page, error))
		return false;

	g_autoptr(Summary) before = baseline_load(first, &request->filters, error);
	g_autoptr(Summary) after = before ? baseline_load(second, &request->filters, error) : NULL;
	const Input *filters = &request->filters;

	if (!after || !baseline_check_pair(before, after, error))
		return false;
	if (!input_is_trace(first) && !input_is_trace(second) &&
	    !check_summary_filters(after, filters, error))
		return false;
	return print(before, after, request, error);
}

int command_diff(char **argv, GError **error)
{
	g_auto(Input) filters = { 0 };
	g_autofree char *metric_name = NULL;
	g_autofree char *path = NULL;
	g_autofree char *page = NULL;
	struct request request = { 0 };
	const GOptionEntry options[] = {
		{ "metric", 0, 0, G_OPTION_ARG_STRING, &metric_name, "Compare only this",
		  "METRIC" },
		{ "inclusive", 0, 0, G_OPTION_ARG_NONE, &request.inclusive,
		  "Bill each function for the functions that it calls", NULL },
		{ "top", 0, 0, G_OPTION_ARG_INT, &request.top, "Show this many rows of each kind",
		  "N" },
		INPUT_SYMBOLS_OPTION(&filters),
		INPUT_UNDER_OPTION(&filters),
		INPUT_SPAN_OPTION(&filters),
		INPUT_SERVICE_OPTIONS(&filters),
		{ "thread", 0, 0, G_OPTION_ARG_FILENAME, &filters.thread,
		  "Only the threads with this name", "THREAD" },
		{ "from", 0, 0, G_OPTION_ARG_FILENAME, &filters.from,
		  "Only after this time, such as 1.5s into each trace or 14:03:07", "TIME" },
		{ "to", 0, 0, G_OPTION_ARG_FILENAME, &filters.to, "Only before this time", "TIME" },
		{ "json", 0, 0, G_OPTION_ARG_NONE, &request.json, "Write everything, as JSON",
		  NULL },
		{ "folded", 0, 0, G_OPTION_ARG_NONE, &request.folded,
		  "Write one metric's stacks for a differential flame graph", NULL },
		{ "html", 0, 0, G_OPTION_ARG_FILENAME, &page,
		  "Write one page, with flame graphs in red and blue", "FILE" },
		{ "save", 0, 0, G_OPTION_ARG_FILENAME, &path,
		  "Compare nothing: keep a summary of one run or several, for later", "FILE" },
		{ "each-executable", 0, 0, G_OPTION_ARG_NONE, &request.each_executable,
		  "With --save: keep each executable's totals, and no stacks", NULL },
		G_OPTION_ENTRY_NULL,
	};
	g_auto(GStrv) operands = options_parse(argv, &help, options, error);

	if (!operands)
		return 0;
	if (request.top < 0)
		return fail_usage(error, "--top takes a number of rows, not %d", request.top);
	if (request.json + request.folded + (path != NULL) + (page != NULL) > 1)
		return fail_usage(error, "choose one of --json, --folded, --html and --save");
	if (page && (!page[0] || (page[0] == '-' && page[1])))
		return fail_usage(error, "--html takes a file name, not '%s'", page);
	if (path && (metric_name || request.inclusive || request.top))
		return fail_usage(
			error,
			"a summary has everything; give --metric, --inclusive and --top when comparing");
	if (request.each_executable && (!path || filters.executable))
		return fail_usage(error,
				  "--each-executable goes with --save, and without --executable");
	if (request.folded && (request.inclusive || request.top))
		return fail_usage(
			error, "--folded writes every stack, so it takes no --inclusive or --top");
	if (metric_name || request.folded)
		request.metric = input_choose_metric("--metric", metric_name, true, error);
	request.filters = filters;
	request.page = page;
	if (!*error && path)
		save(path, operands, &request, error);
	else if (!*error)
		compare(operands, &request, error);
	return 0;
}
