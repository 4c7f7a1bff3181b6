/* weft report: prints the findings of a trace as text or JSON, or writes them as an HTML page. */
#include "analysis/export/export.h"
#include "analysis/html/html.h"
#include "analysis/source/source-path.h"
#include "analysis/subjects/cpu/cpu-profile.h"
#include "cli/commands.h"
#include "cli/options/calls-options.h"
#include "cli/options/console.h"
#include "cli/options/input.h"

const char *const command_report_subjects[] = {
	[REPORT_LOCKS] = "locks", [REPORT_DEADLOCKS] = "deadlocks",
	[REPORT_HEAP] = "heap",   [REPORT_CALLS] = "calls",
	[REPORT_CPU] = "cpu",     NULL,
};

static const struct command_choices choices[] = {
	{ "", command_report_subjects },
	{ "sort", calls_options_sort_keys },
	{ NULL, NULL },
};

static const struct command_help help = {
	.operands = "[locks|deadlocks|heap|calls|cpu]",
	.summary =
		"locks      Rank locks by the time that threads waited for them, and show who\n"
		"           held each while who waited.\n"
		"deadlocks  Show the threads that were stuck when the trace ended, and the lock\n"
		"           orders that could deadlock.\n"
		"heap       Show who allocated, what made the peak, and what was never freed.\n"
		"calls      Count and time the functions built with -finstrument-functions.\n"
		"cpu        Show where the CPU time went, after 'weft record --cpu'.\n\n"
		"With none of these: the locks, and the main findings of the rest.",
	.more_options = calls_options,
	.choices = choices,
	.examples = "  weft report\n"
		    "  weft report --thread=worker --from=2s --top=3\n"
		    "  weft report deadlocks -i server.trace\n"
		    "  weft report --html report.html\n"
		    "  weft report --json | jq '.locks[0].holders[0].stack[0]'\n",
};

/* Returns the report, or -1. */
static int choose_report(char **operands, GError **error)
{
	if (!operands[0])
		return REPORT_OVERVIEW;
	if (!g_strv_contains(command_report_subjects, operands[0]) && input_is_trace(operands[0])) {
		input_reject_operands(operands, error);
		return -1;
	}

	int report = options_choose("report", operands[0], command_report_subjects, error);

	return report >= 0 && input_reject_operands(operands + 1, error) ? report : -1;
}

static bool check_page(const char *path, bool json, char **source_maps, GError **error)
{
	if (!path)
		return !source_maps || fail_usage(error, "--source-map goes with --html");
	if (json)
		return fail_usage(error, "choose one of --html and --json");
	if (calls_options_layout_flag())
		return fail_usage(error, "%s is not for --html: the page has controls of its own",
				  calls_options_layout_flag());
	if (!path[0] || (path[0] == '-' && path[1]))
		return fail_usage(error, "--html takes a file name, not '%s'", path);
	return source_path_check_maps(source_maps, error);
}

static bool write_page(FILE *stream, void *order, GError **error)
{
	(void)error;
	export_html(order, stream);
	return true;
}

int command_report(char **argv, GError **error)
{
	g_auto(Input) input = { 0 };
	g_autofree char *page = NULL;
	g_auto(GStrv) source_maps = NULL;
	gboolean json = false;
	gboolean all_frames = false;
	gboolean brief = false;
	int top = 0;
	const GOptionEntry options[] = {
		INPUT_OPTIONS(&input),
		{ "top", 0, 0, G_OPTION_ARG_INT, &top, "Show this many rows of each kind", "N" },
		{ "all-frames", 0, 0, G_OPTION_ARG_NONE, &all_frames,
		  "Also show the frames of libc and of the C++ library", NULL },
		{ "brief", 0, 0, G_OPTION_ARG_NONE, &brief,
		  "With deadlocks: print them and nothing else", NULL },
		{ "json", 0, 0, G_OPTION_ARG_NONE, &json, "Write everything, as JSON", NULL },
		{ "html", 0, 0, G_OPTION_ARG_FILENAME, &page,
		  "Write one page that a browser opens offline", "FILE" },
		{ "source-map", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &source_maps,
		  "With --html: sources built under OLD are now under NEW", "OLD=NEW" },
		G_OPTION_ENTRY_NULL,
	};
	g_auto(GStrv) operands = options_parse(argv, &help, options, error);
	int report = operands && check_page(page, json, source_maps, error)
			     ? choose_report(operands, error)
			     : -1;

	if (report < 0)
		return 0;
	if (top < 0)
		return fail_usage(error, "--top takes a number of rows, not %d", top);
	if (brief && report != REPORT_DEADLOCKS)
		return fail_usage(error, "--brief is for 'weft report deadlocks'");
	if (brief && (json || page))
		return fail_usage(error, "--brief is for the text, not for --json or --html");

	if (!input_open(&input, NULL, page, error))
		return 0;

	g_autoptr(Lanes) lanes = page ? lanes_new() : NULL;

	input.listener = lanes ? &lanes->listener : NULL;

	g_autoptr(Profile) profile = input_load(&input, error);
	TextOptions style = console_style();

	style.report = brief ? REPORT_DEADLOCKS_ONLY : report;
	style.top = top;
	style.all_frames = all_frames;
	if (!profile || !calls_options_apply(profile, &style, error))
		return 0;
	if (all_frames && profile->cpu)
		cpu_profile_rank(profile, true);

	PageOrder order = { profile, lanes, report, top, all_frames, source_maps };

	if (page)
		console_write_output(page, write_page, &order, error);
	else if (json)
		export_json(profile, top, stdout);
	else
		export_text(profile, &style, stdout);
	input_warn_if_empty(profile);
	return 0;
}
