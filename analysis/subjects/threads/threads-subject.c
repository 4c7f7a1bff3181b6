/* Adds up the threads' time once a trace is read, and notes why some of it is unexplained. */
#include <inttypes.h>

#include "analysis/subjects/threads/threads-state.h"
#include "analysis/writer/format.h"
#include "weft/clock.h"

/* Unexplained time with no known cause is worth a note if it is over both of these. */
#define UNEXPLAINED_SHARE_MAX 0.05
#define UNEXPLAINED_NS_MAX (100 * NS_PER_MS)

static void note_unexplained(Profile *profile, enum look_obstacle obstacle)
{
	const ThreadsProfile *threads = threads_profile(profile);
	uint64_t ns = threads->unexplained_ns[obstacle];
	uint64_t wall_ns = threads->split.wall.value;
	g_autofree char *share = format_percent(ns, wall_ns);
	g_autofree char *time = format_duration(ns);

	if ((double)ns <= UNEXPLAINED_SHARE_MAX * (double)wall_ns || ns <= UNEXPLAINED_NS_MAX)
		return;
	profile_note(profile, "time-unexplained", false,
		     "%s of the threads' time (%s) is unexplained: %s", share, time,
		     threads_explain_obstacle(obstacle));
}

const char *threads_explain_obstacle(enum look_obstacle obstacle)
{
	return obstacle ? look_obstacle_reason(obstacle)
			: "no recorded wait, sample or kernel counter covers it";
}

static char *name_thread(const ThreadLife *life)
{
	return g_strdup_printf("%d%s%s", life->name.tid, *life->name.name ? " " : "",
			       life->name.name);
}

void threads_list_unrecorded_blocks(const Profile *profile, GPtrArray *reasons)
{
	const ThreadsProfile *threads = threads_profile(profile);
	Examples uncounted = { 0 }, switched = { 0 };
	uint64_t switches = 0;
	int64_t switched_by_ns = 0;
	bool is_early = true;

	for_each_item(const ThreadLife *, life, activity_threads(profile)) {
		const ThreadTime *thread = &threads->state->threads[life->index];

		if (!life->is_selected || (threads->threads && !thread->pool->threads->len))
			continue;
		if (!(life->clocks & THREAD_CLOCK_SWITCHES))
			examples_add(&uncounted, name_thread(life));
		else if (thread->unexplained_switches)
			examples_add(&switched, name_thread(life));
		switches += thread->unexplained_switches;
		switched_by_ns = MAX(switched_by_ns, thread->switched_by_ns);
		is_early &= thread->switched_by_ns - life->began_ns <=
			    (life->ended_ns - life->began_ns) / 2;
	}

	g_autofree char *without_count = examples_take(&uncounted);
	g_autofree char *with_switches = examples_take(&switched);
	g_autofree char *advice =
		is_early ? g_strdup_printf(
				   "; if that was its start-up, leave it out with --from=%" PRId64
				   "ms",
				   (switched_by_ns - (int64_t)profile->began_ns) /
						   (int64_t)NS_PER_MS +
					   1)
			 : g_strdup("");

	if (without_count)
		g_ptr_array_add(
			reasons,
			g_strdup_printf("the trace lacks the kernel's count of switches for "
					"thread %s, and samples cannot prove a zero",
					without_count));
	if (with_switches)
		g_ptr_array_add(reasons,
				g_strdup_printf("thread %s gave up the CPU at least %" PRIu64
						" time%s, too "
						"briefly for weft to see in which function%s",
						with_switches, switches, format_plural(switches),
						advice));
}

static void finish(Profile *profile)
{
	if (!activity_threads(profile)->len)
		return;
	threads_profile_build(profile);
	for (enum look_obstacle obstacle = 0; obstacle <= LOOK_OBSTACLES; obstacle++)
		note_unexplained(profile, obstacle);
}

const Subject threads_subject = {
	.name = "threads",
	.title = "The threads' time",
	.metrics = (const Metric *const[]){ &blocked_time_metric, &runnable_time_metric,
					    &wall_time_metric, NULL },
	.reports = (const Report *const[]){ &threads_report, NULL },
	.panes = threads_panes,
	.finish = finish,
	.write_json = threads_write_json,
	.free_result = threads_profile_free,
};
