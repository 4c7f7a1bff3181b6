/* Says what the options left out of a Perfetto timeline, since its viewer cannot show that. */
#include <inttypes.h>

#include "analysis/export/perfetto.h"
#include "analysis/writer/format.h"

#define add(omissions, ...) g_ptr_array_add(omissions, g_strdup_printf(__VA_ARGS__))

void perfetto_list_omissions(const Selection *selection, const TimelineLimits *limits,
			     const TimelineFilterCounts *counts, GPtrArray *omissions)
{
	g_autofree char *from = format_duration(selection->from_ns);
	g_autofree char *to = format_duration(selection->to_ns);
	g_autofree char *shortest = format_duration(limits->min_duration_ns);

	if (selection->from_ns)
		add(omissions,
		    "--from left out the first %s, and the heap's counter lacks the blocks "
		    "that were allocated then",
		    from);
	if (selection->to_ns)
		add(omissions, "--to left out all after %s", to);
	if (selection->thread)
		add(omissions,
		    "--thread left out every thread but %s, except as the holder of a lock",
		    selection->thread);
	if (selection->under)
		add(omissions, "--under left out the time outside %s", selection->under);
	if (selection->pid)
		add(omissions, "--pid left out every process but %d", selection->pid);
	if (selection->executable)
		add(omissions, "--executable left out every program but %s", selection->executable);
	if (selection->host)
		add(omissions, "--host left out every host but %s", selection->host);
	if (limits->min_duration_ns)
		add(omissions,
		    "--min-duration left out what took less than %s: %" PRIu64 " call%s, %" PRIu64
		    " wait%s and %" PRIu64 " hold%s",
		    shortest, counts->short_calls, format_plural(counts->short_calls),
		    counts->short_waits, format_plural(counts->short_waits), counts->short_holds,
		    format_plural(counts->short_holds));
	if (counts->short_spans)
		add(omissions, "--min-duration also left out %" PRIu64 " of the spans and marks",
		    counts->short_spans);
	if (limits->depth && limits->depth <= PERFETTO_DEPTH_MAX)
		add(omissions, "--depth left out %" PRIu64 " call%s below level %u",
		    counts->deep_calls, format_plural(counts->deep_calls), limits->depth);
	else if (counts->deep_calls)
		add(omissions,
		    "%" PRIu64 " calls were left out: Perfetto cannot show more than %d levels",
		    counts->deep_calls, PERFETTO_DEPTH_MAX);
}
