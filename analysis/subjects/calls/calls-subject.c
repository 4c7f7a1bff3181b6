/* The calls as a subject: closes those left open, and says what the recording left out. */
#include <inttypes.h>

#include "analysis/subjects/calls/image-calls.h"

static void lose(Image *image, G_GNUC_UNUSED uint64_t time)
{
	const Calls *calls = image_state(image, &calls_subject);
	GHashTableIter iterator;
	ThreadCalls *thread;

	if (!calls)
		return;
	g_hash_table_iter_init(&iterator, calls->threads);
	while (g_hash_table_iter_next(&iterator, NULL, (void **)&thread))
		thread->may_have_gap = true;
}

static void close_threads(Calls *calls, uint64_t time)
{
	GHashTableIter iterator;
	ThreadCalls *thread;

	g_hash_table_iter_init(&iterator, calls->threads);
	while (g_hash_table_iter_next(&iterator, NULL, (void **)&thread)) {
		/* Classic events do not say whether another thread is blocked or has exited. */
		if (!calls->classic || thread->tid == calls->image->process->pid)
			thread_calls_advance(calls, thread, time, false);
		thread_calls_jump(calls, thread, CALL_PATH_NONE, 0);
	}
}

static void finish_image(Image *image, uint64_t time)
{
	Calls *calls = image_state(image, &calls_subject);

	if (!calls || !g_hash_table_size(calls->threads))
		return;
	if (!calls_profile(image->profile))
		profile_set_result(image->profile, &calls_subject, calls_profile_new());

	CallsProfile *all = calls_profile(image->profile);

	close_threads(calls, time);
	call_naming_finish(calls);
	for (CallsSource source = 0; source < CALLS_SOURCES; source++)
		all->sources[source] |= calls->sources[source];
	all->hook_ps = MAX(all->hook_ps, calls->hook_ps);
	all->depth_limit = MAX(all->depth_limit, calls->depth_limit);
	all->shortest_ns = MAX(all->shortest_ns, calls->shortest_ns);
}

static void add_notes(Profile *profile)
{
	const CallsProfile *calls = calls_profile(profile);
	const bool *sources = calls->sources;

	if (calls->depth_limit)
		profile_note(profile, "call-depth", false,
			     "calls were recorded down to a depth of %" PRIu64
			     "; deeper ones count as part of their callers",
			     calls->depth_limit);
	if (calls->shortest_ns)
		profile_note(profile, "call-min-duration", false,
			     "calls shorter than %" PRIu64
			     " ns were left out, and count as part of their callers",
			     calls->shortest_ns);
	if (calls_are_cut_roughly(profile))
		profile_note(
			profile, "call-window", false,
			"calls within 100 ms of --from or --to are estimated; --calls=trace has "
			"the time of each");
	if (sources[CALLS_FROM_TICK] && (sources[CALLS_FROM_PROFILE] || sources[CALLS_FROM_TRACE] ||
					 sources[CALLS_FROM_CLASSIC]))
		profile_note(
			profile, "call-clocks", false,
			"the times of calls are partly elapsed time and partly sampled CPU time");
}

static void finish(Profile *profile)
{
	if (!calls_profile(profile))
		return;
	calls_profile_view(calls_profile(profile), &(CallsView){ 0 });
	add_notes(profile);
}

const Subject calls_subject = {
	.name = "calls",
	.title = "Calls",
	.metrics = (const Metric *const[]){ &call_time_metric, &call_count_metric, NULL },
	.reports = (const Report *const[]){ &calls_report, NULL },
	.panes = calls_panes,
	.own_notes = (const char *const[]){ "call-*", NULL },
	.handlers = call_events,
	.classic_handlers = classic_call_events,
	.lose = lose,
	.finish_image = finish_image,
	.free_state = (GDestroyNotify)image_calls_free,
	.finish = finish,
	.write_json = calls_write_json,
	.free_result = (GDestroyNotify)calls_profile_free,
};
