/* weft export: writes a trace in another viewer's format. */
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analysis/export/export.h"
#include "analysis/export/perfetto.h"
#include "analysis/subjects/calls/calls-profile.h"
#include "analysis/subjects/locks/lock-profile.h"
#include "cli/commands.h"
#include "cli/options/console.h"
#include "cli/options/input.h"
#include "cli/options/timeline-options.h"
#include "os/notice.h"

/* Perfetto keeps a trace in a browser tab's memory. */
#define PERFETTO_EVENTS_MANY 10000000

typedef enum {
	FORMAT_FOLDED,
	FORMAT_PPROF,
	FORMAT_PERFETTO
} Format;

static const char *const formats[] = {
	[FORMAT_FOLDED] = "folded", [FORMAT_PPROF] = "pprof", [FORMAT_PERFETTO] = "perfetto", NULL
};

static const struct command_choices choices[] = { { "format", formats }, { NULL, NULL } };

static char *build_help_summary(void)
{
	static const char *const units[] = {
		[UNIT_NS] = "ns", [UNIT_BYTES] = "bytes", [UNIT_COUNT] = "count"
	};
	GString *text = g_string_new(
		"Write a trace in another viewer's format.\n\n"
		"Formats:\n"
		"  folded       one metric's stacks as text, for flamegraph.pl or speedscope\n"
		"  pprof        the stacks of every metric, or of one, for 'go tool pprof'\n"
		"  perfetto     a timeline of calls, waits, holds and the heap, for Perfetto;\n"
		"               --from, --to, --min-duration and --depth make it smaller\n\n"
		"Metrics:");

	for_each_metric(metric, subjects_metrics()) {
		g_string_append_printf(text, "\n  %-12s %-6s %s", metric->name, units[metric->unit],
				       metric->meaning);
	}
	return g_string_free(text, false);
}

static bool check_options(Format format, const char *metric, const TimelineOptions *timeline,
			  const char *path, GError **error)
{
	if (format == FORMAT_PERFETTO && metric)
		return fail_usage(error, "--metric is for folded and pprof, not for a timeline");
	if (format != FORMAT_PERFETTO && (timeline->depth || timeline->min_duration))
		return fail_usage(error, "%s is for --format=perfetto",
				  timeline->depth ? "--depth" : "--min-duration");
	if (format != FORMAT_FOLDED && (!path || g_str_equal(path, "-")) && isatty(STDOUT_FILENO))
		return fail_usage(error,
				  "%s is a binary format, not for a terminal; name a file with -o",
				  formats[format]);
	return true;
}

struct reloading {
	const Input *input;
	GError **error;
};

/* The times of --from and --to count from the start of the whole trace, and not of each host's. */
static Profile *load_host(const Profile *whole, const Host *host, void *data)
{
	const struct reloading *reloading = data;
	Selection selection = whole->selection;

	selection.host = host->name;
	if (selection.from_ns)
		selection.from_unix_ns = (int64_t)(whole->began_ns + selection.from_ns);
	if (selection.to_ns)
		selection.to_unix_ns = (int64_t)(whole->began_ns + selection.to_ns);
	return input_load_again(reloading->input, whole, selection, reloading->error);
}

static void export_stacks(const Input *input, Format format, const char *metric_name,
			  bool all_frames, const char *path, GError **error)
{
	const Metric *chosen = metric_name
				       ? input_choose_metric("--metric", metric_name, false, error)
				       : &lock_wait_metric;
	g_autoptr(Profile) profile =
		chosen && input_open(input, NULL, path, error) ? input_load(input, error) : NULL;
	const Metric *metrics[METRICS_MAX] = { chosen };
	size_t count = 0;

	if (!profile)
		return;
	for_each_metric(metric, subjects_metrics()) {
		if (format == FORMAT_PPROF && !metric_name &&
		    metric_coverage(profile, metric) != COVERAGE_NONE)
			metrics[count++] = metric;
	}
	if (!count && !input_has_metric(profile, chosen, error))
		return;
	input_warn_of_losses(profile);
	input_warn_of_omissions(profile, count ? &call_time_metric : chosen);
	input_warn_if_empty(profile);
	/* The folded format cannot mark a value as an estimate. */
	if (format == FORMAT_FOLDED && metric_coverage(profile, chosen) == COVERAGE_SAMPLED)
		notice_print("%s is estimated from samples", chosen->name);

	FILE *stream = console_open_output(path, error);

	if (!stream)
		return;
	if (format == FORMAT_FOLDED)
		export_folded(profile, chosen, all_frames, stream);
	else
		export_pprof(profile,
			     &(PprofOptions){ metrics, MAX(count, 1), all_frames, load_host,
					      &(struct reloading){ input, error } },
			     stream);
	console_close_output(stream, path, error);
}

static void print_warnings(const Profile *profile, PerfettoSummary summary)
{
	input_warn_of_losses(profile);
	timeline_options_warn_of_sums(profile);
	if (!summary.has_calls && metric_coverage(profile, &call_count_metric) != COVERAGE_NONE)
		notice_print("the timeline has no calls, since only their totals were recorded; "
			     "record with --calls=trace");
	else if (!summary.events)
		notice_print("the timeline is empty: no call, wait or allocation matches");
	for (unsigned i = 0; i < summary.omissions->len; i++)
		console_warn_untrusted(summary.omissions->pdata[i]);
	if (summary.events > PERFETTO_EVENTS_MANY)
		notice_print("%" PRIu64 " events may be too many for a browser; choose fewer with "
			     "--min-duration, --from and --to",
			     summary.events);
}

/* The timeline is written while the trace is read, so a new file is removed if that fails. */
static void export_timeline(Input *input, const TimelineLimits *limits, const char *path,
			    GError **error)
{
	struct stat status;
	bool is_new = path && !g_str_equal(path, "-") && lstat(path, &status) != 0;
	FILE *stream =
		input_open(input, NULL, path, error) ? console_open_output(path, error) : NULL;

	if (!stream)
		return;

	g_autoptr(Perfetto) perfetto = perfetto_new(limits, stream, &input->listener);
	g_autoptr(Profile) profile = input_load(input, error);

	if (profile)
		print_warnings(profile, perfetto_finish(perfetto, profile));
	if (!console_close_output(stream, path, error) && is_new)
		unlink(path);
}

int command_export(char **argv, GError **error)
{
	g_auto(Input) input = { 0 };
	g_auto(TimelineOptions) timeline = { 0 };
	g_autofree char *format_name = NULL;
	g_autofree char *metric = NULL;
	g_autofree char *path = NULL;
	g_autofree char *summary = build_help_summary();
	gboolean all_frames = false;
	const struct command_help help = {
		.summary = summary,
		.examples =
			"  weft export --format=folded --metric=lock-blame | flamegraph.pl > blame.svg\n"
			"  weft export --format=pprof -o weft.pb.gz && go tool pprof -top weft.pb.gz\n"
			"  weft export --format=perfetto --min-duration=10us -o weft.pftrace\n",
		.choices = choices,
		.metrics = subjects_metric_names,
	};
	const GOptionEntry options[] = {
		{ "format", 0, 0, G_OPTION_ARG_STRING, &format_name,
		  "What to write: folded, pprof or perfetto", "FORMAT" },
		{ "metric", 0, 0, G_OPTION_ARG_STRING, &metric,
		  "What to count (folded: lock-wait; pprof: all)", "METRIC" },
		{ "all-frames", 0, 0, G_OPTION_ARG_NONE, &all_frames,
		  "Keep the innermost frames of libraries and lock wrappers", NULL },
		INPUT_OPTIONS(&input),
		TIMELINE_OPTIONS(&timeline),
		{ "output", 'o', 0, G_OPTION_ARG_FILENAME, &path,
		  "Write to this file, not to standard output", "FILE" },
		G_OPTION_ENTRY_NULL,
	};
	g_auto(GStrv) operands = options_parse(argv, &help, options, error);

	if (!operands || !input_reject_operands(operands, error))
		return 0;

	int format = options_choose("--format", format_name, formats, error);

	if (format == FORMAT_PERFETTO && all_frames)
		return fail_usage(error,
				  "--all-frames is for folded and pprof, not for a timeline");

	TimelineLimits limits = { .function = input_under(&input) };

	if (format < 0 || !check_options(format, metric, &timeline, path, error) ||
	    !timeline_options_parse(&timeline, &limits, error))
		return 0;
	if (format == FORMAT_PERFETTO)
		export_timeline(&input, &limits, path, error);
	else
		export_stacks(&input, format, metric, all_frames, path, error);
	return 0;
}
