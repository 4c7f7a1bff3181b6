/* weft report: prints the findings of a trace as text or JSON, or writes them as an HTML page. */
#include "analysis/export/export.h"
#include "analysis/html/html.h"
#include "analysis/source/source-path.h"
#include "analysis/subjects/cpu/cpu-profile.h"
#include "analysis/subjects/locks/lock-output.h"
#include "cli/commands.h"
#include "cli/options/calls-options.h"
#include "cli/options/console.h"
#include "cli/options/input.h"

/* Where the descriptions start in the help's list of reports. */
#define HELP_COLUMN 11

static char *describe_reports(void)
{
	GString *text = g_string_new(NULL);

	for (const Report *const *report = subjects_reports(); *report; report++) {
		g_auto(GStrv) lines = g_strsplit((*report)->help, "\n", -1);

		for (size_t i = 0; lines[i]; i++)
			g_string_append_printf(text, "%-*s%s\n", HELP_COLUMN,
					       i ? "" : (*report)->name, lines[i]);
	}
	g_string_append(text,
			"\nWith none of these: the locks, and the main findings of the rest.");
	return g_string_free(text, false);
}

static GStrv parse(char **argv, const GOptionEntry *options, GError **error)
{
	g_autofree char *names = g_strjoinv("|", (char **)subjects_report_names());
	g_autofree char *operands = g_strdup_printf("[%s]", names);
	g_autofree char *summary = describe_reports();
	const struct command_choices choices[] = {
		{ "", subjects_report_names() },
		{ "sort", calls_options_sort_keys },
		{ NULL, NULL },
	};
	const struct command_help help = {
		.operands = operands,
		.summary = summary,
		.more_options = calls_options,
		.choices = choices,
		.examples = "  weft report\n"
			    "  weft report --thread=worker --from=2s --top=3\n"
			    "  weft report deadlocks -i server.trace\n"
			    "  weft report --html report.html\n"
			    "  weft report --json | jq '.locks[0].holders[0].stack[0]'\n",
	};

	return options_parse(argv, &help, options, error);
}

/* Leaves *@report alone if none is named. */
static bool choose_report(char **operands, const Report **report, GError **error)
{
	if (!operands[0])
		return true;
	if (!g_strv_contains(subjects_report_names(), operands[0]) && input_is_trace(operands[0]))
		return input_reject_operands(operands, error);

	int index = options_choose("report", operands[0], subjects_report_names(), error);

	if (index < 0)
		return false;
	*report = subjects_reports()[index];
	return input_reject_operands(operands + 1, error);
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
	g_auto(GStrv) operands = parse(argv, options, error);
	const Report *report = NULL;

	if (!operands || !check_page(page, json, source_maps, error) ||
	    !choose_report(operands, &report, error))
		return 0;
	if (top < 0)
		return fail_usage(error, "--top takes a number of rows, not %d", top);
	if (brief && report != &deadlock_report)
		return fail_usage(error, "--brief is for 'weft report deadlocks'");
	if (brief && (json || page))
		return fail_usage(error, "--brief is for the text, not for --json or --html");

	if (!input_open(&input, NULL, page, error))
		return 0;

	g_autoptr(Lanes) lanes = page ? lanes_new() : NULL;

	input.listener = lanes ? &lanes->listener : NULL;

	g_autoptr(Profile) profile = input_load(&input, error);
	HtmlOptions order = { profile, lanes, report, top, all_frames, source_maps };
	TextOptions style = console_style();

	style.top = top;
	style.all_frames = all_frames;
	if (!profile || !calls_options_apply(profile, &report, error))
		return 0;
	if (all_frames && cpu_profile(profile))
		cpu_profile_rank(profile, true);

	if (page) {
		FILE *stream = console_open_output(page, error);

		if (stream) {
			export_html(&order, stream);
			console_close_output(stream, page, error);
		}
	} else if (json) {
		export_json(profile, top, stdout);
	} else if (brief) {
		export_alarms(profile, &style, stdout);
	} else {
		export_text(profile, report, &style, stdout);
	}
	input_warn_if_empty(profile);
	return 0;
}
