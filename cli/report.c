/* weft report: prints the findings of a trace as text or JSON, or writes them as an HTML page. */
#include "analysis/export/export.h"
#include "analysis/html/html.h"
#include "analysis/source/source-path.h"
#include "analysis/subjects/cpu/cpu-profile.h"
#include "analysis/subjects/locks/lock-output.h"
#include "analysis/writer/text-command.h"
#include "cli/commands.h"
#include "cli/options/calls-options.h"
#include "cli/options/console.h"
#include "cli/options/input.h"
#include "cli/options/pager.h"
#include "cli/options/report-cache.h"

/* Where the descriptions start in the help's list of reports. */
#define HELP_COLUMN 11

/* The entry in the cache that has the reports which are likely to follow the first. */
#define LIKELY_ENTRY "likely"

/* That entry has the report on each of this many locks. */
#define LIKELY_LOCKS 5

/* A lock's report lists all its stacks, so with more than these it waits until it is asked for. */
#define LIKELY_STACKS_MAX 1000

static char *describe_reports(void)
{
	GString *text = g_string_new(NULL);

	for (const Report *const *report = subjects_reports(); *report; report++) {
		g_auto(GStrv) lines = g_strsplit((*report)->help, "\n", -1);

		for (size_t i = 0; lines[i]; i++)
			g_string_append_printf(text, "%-*s%s\n", HELP_COLUMN,
					       i ? "" : (*report)->name, lines[i]);
	}
	g_string_append(text, "\nWith none of these: what to fix first, on one screen.");
	return g_string_free(text, false);
}

static GStrv parse(char **argv, const GOptionEntry *options, GError **error)
{
	g_autofree char *summary = describe_reports();
	const struct command_choices choices[] = {
		{ "", subjects_report_names() },
		{ "sort", calls_options_sort_keys },
		{ NULL, NULL },
	};
	const struct command_help help = {
		.operands = "[REPORT]",
		.summary = summary,
		.more_options = calls_options,
		.choices = choices,
		.examples =
			"  weft report\n"
			"  weft report --under=handle_request\n"
			"  weft report locks --thread=worker --from=2s --top=3\n"
			"  weft report -i /srv/traces --label service=shop --from=14:03 --to=+30s\n"
			"  weft report locks --lock=cache_lock\n"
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

/* What the options ask for, besides the input. */
typedef struct {
	const Report *report; /* It is NULL for the findings. */
	char *command;        /* All the words of the command line. */
	TextOptions style;
	char *page;
	char *lock;
	char **source_maps;
	gboolean json;
	gboolean all;
	gboolean all_frames;
	gboolean brief;
	gboolean no_pager;
	int top;
} Request;

static void request_clear(Request *request)
{
	g_free(request->command);
	g_free(request->page);
	g_free(request->lock);
	g_strfreev(request->source_maps);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Request, request_clear)

static bool check_page(const Request *request, GError **error)
{
	const char *path = request->page;

	if (!path)
		return !request->source_maps || fail_usage(error, "--source-map goes with --html");
	if (request->json)
		return fail_usage(error, "choose one of --html and --json");
	if (calls_options_layout_flag())
		return fail_usage(error, "%s is not for --html: the page has controls of its own",
				  calls_options_layout_flag());
	if (!path[0] || (path[0] == '-' && path[1]))
		return fail_usage(error, "--html takes a file name, not '%s'", path);
	return source_path_check_maps(request->source_maps, error);
}

static bool check_request(const Request *request, const Input *input, GError **error)
{
	const Report *report = request->report;

	if (request->top < 0)
		return fail_usage(error, "--top takes a number of rows, not %d", request->top);
	if (request->brief && report != &deadlock_report)
		return fail_usage(error, "--brief is for 'weft report deadlocks'");
	if (request->brief && (request->json || request->page))
		return fail_usage(error, "--brief is for the text, not for --json or --html");
	if (request->lock && (report != &lock_report || request->page))
		return fail_usage(error, "--lock is for 'weft report locks', as text or --json");
	if (input->under && report && !report->honours_under)
		return fail_usage(
			error,
			"'weft report %s' cannot be narrowed to a function; --under goes with "
			"'weft report' alone, and with 'threads' and 'path'",
			report->name);
	return true;
}

static void print_report(const Request *request, const Profile *profile, FILE *stream)
{
	TextOptions style = request->style;

	style.top = request->top ?: request->all ? G_MAXINT : 0;
	style.all_frames = request->all_frames;
	if (request->json)
		export_json(profile, request->top, style.input_words, stream);
	else if (request->brief)
		export_alarms(profile, &style, stream);
	else if (request->report || request->all)
		export_text(profile, request->report, &style, stream);
	else
		export_screen(profile, &style, stream);
}

static GBytes *format_report(const Request *request, const Profile *profile)
{
	char *text = NULL;
	size_t size = 0;
	FILE *stream = open_memstream(&text, &size);

	if (stream)
		print_report(request, profile, stream);
	if (!stream || fclose(stream) != 0)
		g_error("no memory for the report");
	return g_bytes_new_take(text, size);
}

/* Whether it is for the text of one report, with no options for that text but --lock. */
static bool is_plain(const Request *request)
{
	return !request->json && !request->brief && !request->all && !request->top &&
	       !request->all_frames && !calls_options_are_given();
}

static char *name_plain_report(const Report *report, const char *lock)
{
	return g_strconcat(report ? report->name : "", lock ? " --lock=" : NULL, lock, NULL);
}

static bool print_from_cache(const Request *request, const ReportCache *cache, FILE *stream)
{
	g_autofree char *name = name_plain_report(request->report, request->lock);

	return (is_plain(request) && report_cache_print(cache, LIKELY_ENTRY, name, stream)) ||
	       report_cache_print(cache, request->command, "", stream);
}

static GHashTable *new_reports(void)
{
	return g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
				     (GDestroyNotify)g_bytes_unref);
}

/* The findings name a lock by its rank or, if no other lock has its name, by that. */
static void add_lock_reports(GHashTable *reports, Request *request, const Profile *profile)
{
	LockProfile *locks = lock_profile(profile);

	request->report = &lock_report;
	for (unsigned i = 0; i < MIN(locks->locks->len, LIKELY_LOCKS); i++) {
		LockRow *row = locks->locks->pdata[i];
		g_autofree char *rank = lock_rank_text(locks, row);
		g_autoptr(GBytes) text = NULL;

		if (row->waiters->len + row->holders->len > LIKELY_STACKS_MAX)
			continue;
		for (const char **name = (const char *[]){ rank, row->name, NULL }; *name; name++) {
			if (!lock_profile_choose(profile, *name, NULL) || locks->chosen != row)
				continue;
			text = text ?: format_report(request, profile);
			g_hash_table_insert(reports, name_plain_report(&lock_report, *name),
					    g_bytes_ref(text));
		}
	}
}

static void cache_likely_reports(const Request *first, const GBytes *first_text,
				 const Profile *profile, const ReportCache *cache)
{
	g_autoptr(GHashTable) reports = new_reports();
	Request request = { .style = first->style };
	const Report *const *next = subjects_reports();

	g_hash_table_insert(reports, name_plain_report(first->report, first->lock),
			    g_bytes_ref((GBytes *)first_text));
	lock_profile(profile)->chosen = NULL;
	do {
		g_autofree char *name = name_plain_report(request.report, NULL);

		if (!g_hash_table_contains(reports, name) &&
		    (!profile->selection.under || !request.report || request.report->honours_under))
			g_hash_table_insert(reports, g_steal_pointer(&name),
					    format_report(&request, profile));
	} while ((request.report = *next++));
	if (!profile->selection.under)
		add_lock_reports(reports, &request, profile);
	report_cache_add(cache, LIKELY_ENTRY, reports, profile);
}

static void print_and_cache(const Request *request, const Profile *profile,
			    const ReportCache *cache, Pager *pager)
{
	g_autoptr(GBytes) text = format_report(request, profile);
	g_autoptr(GHashTable) reports = new_reports();

	fwrite(g_bytes_get_data(text, NULL), 1, g_bytes_get_size(text), pager_stream(pager));
	/* The user can read while the other reports are written. */
	pager_show(pager);
	/* If the output has failed, errno must keep the reason until main() reports it. */
	if (ferror(stdout) || input_is_empty(profile))
		return;
	if (is_plain(request)) {
		cache_likely_reports(request, text, profile, cache);
		return;
	}
	g_hash_table_insert(reports, g_strdup(""), g_steal_pointer(&text));
	report_cache_add(cache, request->command, reports, profile);
}

static void write_page(const Request *request, const Profile *profile, GError **error)
{
	HtmlOptions order = { .profile = profile,
			      .report = request->report,
			      .top = request->top,
			      .all_frames = request->all_frames,
			      .source_maps = request->source_maps,
			      .input_words = request->style.input_words };
	FILE *stream = console_open_output(request->page, error);

	if (!stream)
		return;
	export_html(&order, stream);
	console_close_output(stream, request->page, error);
}

static void run(Request *request, Input *input, GError **error)
{
	g_auto(Pager) pager = { 0 };

	if (!request->page && !request->json && !request->brief && !request->no_pager)
		pager_prepare(&pager);
	input->lists_on_stdout = !request->page && !request->json;
	if (!input_open(input, NULL, request->page, error))
		return;

	g_auto(GStrv) input_words = input_list_words(input);

	request->style = console_style();
	request->style.wall_clock = input_wants_wall_clock(input);
	request->style.input_words = (const char *const *)input_words;

	g_autoptr(ReportCache) cache =
		request->page ? NULL : report_cache_new(input, &request->style);

	if (cache && print_from_cache(request, cache, pager_stream(&pager)))
		return;

	g_autoptr(Profile) profile = input_load(input, error);

	if (profile && request->all_frames && cpu_profile(profile))
		cpu_profile_rank(profile, true);
	if (!profile || !calls_options_apply(profile, &request->report, error))
		return;
	if (request->lock && !lock_profile_choose(profile, request->lock, error))
		return;
	if (request->page)
		write_page(request, profile, error);
	else if (cache && report_cache_wants(profile))
		print_and_cache(request, profile, cache, &pager);
	else
		print_report(request, profile, pager_stream(&pager));
	pager_finish(&pager);
	input_warn_if_empty(profile);
}

static char *join_words(char **words)
{
	return command_format((const char *const *)words, G_MAXINT, 0);
}

int command_report(char **argv, GError **error)
{
	g_auto(Input) input = { 0 };
	g_auto(Request) request = { .command = join_words(argv) };
	const GOptionEntry options[] = {
		INPUT_OPTIONS(&input),
		INPUT_IDLE_OPTIONS(&input),
		{ "all", 0, 0, G_OPTION_ARG_NONE, &request.all,
		  "Show every row; with no subject, also every finding and subject", NULL },
		{ "top", 0, 0, G_OPTION_ARG_INT, &request.top, "Show this many rows of each kind",
		  "N" },
		{ "lock", 0, 0, G_OPTION_ARG_FILENAME, &request.lock,
		  "With locks: show one in full, by its name or rank", "NAME" },
		{ "all-frames", 0, 0, G_OPTION_ARG_NONE, &request.all_frames,
		  "Also show the frames of libc and of the C++ library", NULL },
		INPUT_WALL_CLOCK_OPTION(&input),
		{ "brief", 0, 0, G_OPTION_ARG_NONE, &request.brief,
		  "With deadlocks: print them and nothing else", NULL },
		{ "no-pager", 0, 0, G_OPTION_ARG_NONE, &request.no_pager,
		  "Do not use a pager on a terminal", NULL },
		{ "json", 0, 0, G_OPTION_ARG_NONE, &request.json, "Write everything, as JSON",
		  NULL },
		{ "html", 0, 0, G_OPTION_ARG_FILENAME, &request.page,
		  "Write one page that a browser opens offline", "FILE" },
		{ "source-map", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &request.source_maps,
		  "With --html: sources built under OLD are now under NEW", "OLD=NEW" },
		G_OPTION_ENTRY_NULL,
	};
	g_auto(GStrv) operands = parse(argv, options, error);

	if (operands && check_page(&request, error) &&
	    choose_report(operands, &request.report, error) &&
	    check_request(&request, &input, error))
		run(&request, &input, error);
	return 0;
}
