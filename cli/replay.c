/* weft replay: prints what each thread did, line by line. */
#include "analysis/export/replay.h"

#include <inttypes.h>

#include "analysis/subjects/calls/calls-profile.h"
#include "analysis/subjects/heap/heap-profile.h"
#include "cli/commands.h"
#include "cli/options/console.h"
#include "cli/options/input.h"
#include "cli/options/timeline-options.h"
#include "os/notice.h"

#define CALLS (TIMELINE_BIT(TIMELINE_ENTER) | TIMELINE_BIT(TIMELINE_EXIT))
#define WAITS (TIMELINE_BIT(TIMELINE_WAIT) | TIMELINE_BIT(TIMELINE_BLOCKING))
#define SPANS (TIMELINE_BIT(TIMELINE_SPAN) | TIMELINE_BIT(TIMELINE_MARK))
#define HEAP (TIMELINE_BIT(TIMELINE_ALLOCATION) | TIMELINE_BIT(TIMELINE_FREE))

static const struct command_help help = {
	.summary = "Print each thread's calls with their durations, and its waits and allocations\n"
		   "among them. Build the program with -finstrument-functions, and record it with\n"
		   "--calls=trace.",
	.examples = "  weft replay | less\n"
		    "  weft replay --min-duration=1ms --thread=worker\n"
		    "  weft replay --function=handle_request --depth=2 --no-heap\n",
};

static bool fail_without_calls(const Profile *profile, GError **error)
{
	bool has_totals = metric_coverage(profile, &call_count_metric) != COVERAGE_NONE;

	return fail(
		error,
		"the trace has no timeline of calls%s record with --calls=trace, or show only "
		"the waits and allocations with --no-calls",
		has_totals
			? ", only their totals;"
			: "; name functions with --trace, or build with -finstrument-functions and");
}

static void print_warnings(const Profile *profile, const ReplaySummary *summary, bool shows_heap)
{
	input_warn_of_losses(profile);
	timeline_options_warn_of_sums(profile);
	if (summary->lines_dropped)
		notice_print("%" PRIu64
			     " lines from before the first call were left out; --no-calls "
			     "shows them",
			     summary->lines_dropped);
	if (!summary->lines)
		notice_print("nothing in the trace matches");
	else if (shows_heap && metric_coverage(profile, &alloc_count_metric) == COVERAGE_SAMPLED)
		notice_print(
			"only the sampled allocations are shown; 'weft record --heap=exact', or the drop-in's event weft:heap_exact, records all");
}

int command_replay(char **argv, GError **error)
{
	g_auto(Input) input = { 0 };
	g_auto(TimelineOptions) timeline_options = { 0 };
	g_autofree char *function = NULL;
	gboolean no_calls = false;
	gboolean no_heap = false;
	const GOptionEntry options[] = {
		INPUT_OPTIONS(&input),
		TIMELINE_OPTIONS(&timeline_options),
		INPUT_WALL_CLOCK_OPTION(&input),
		{ "function", 0, 0, G_OPTION_ARG_FILENAME, &function,
		  "Only the calls of this function, and what happens in them", "NAME" },
		{ "no-calls", 0, 0, G_OPTION_ARG_NONE, &no_calls,
		  "Leave out the calls; this works for any trace", NULL },
		{ "no-heap", 0, 0, G_OPTION_ARG_NONE, &no_heap, "Leave out allocations and frees",
		  NULL },
		G_OPTION_ENTRY_NULL,
	};
	g_auto(GStrv) operands = options_parse(argv, &help, options, error);
	TimelineLimits limits = { .function = function ?: input_under(&input) };

	if (!operands || !input_reject_operands(operands, error) ||
	    !timeline_options_parse(&timeline_options, &limits, error))
		return 0;
	if (function && input.under)
		return fail_usage(error, "choose one of --function and --under");
	if (no_calls && (function || limits.depth))
		return fail_usage(error, "--no-calls leaves nothing for %s to choose",
				  function ? "--function" : "--depth");

	bool shows_heap = !no_heap && !limits.min_duration_ns;
	unsigned kinds = WAITS | SPANS | (no_calls ? 0 : CALLS) | (shows_heap ? HEAP : 0);
	TextOptions style = console_style();

	style.wall_clock = input_wants_wall_clock(&input);

	g_autoptr(Replay) replay = replay_new(kinds, &limits, &style, stdout, &input.listener);
	g_autoptr(Profile) profile = input_load(&input, error);

	if (!profile)
		return 0;

	ReplaySummary summary = replay_finish(replay);

	if (!no_calls && !summary.has_calls && !summary.has_own_events)
		return fail_without_calls(profile, error);
	fflush(stdout);
	print_warnings(profile, &summary, shows_heap);
	return 0;
}
