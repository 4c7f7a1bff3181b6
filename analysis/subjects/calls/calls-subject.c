/* The hooks of the calls subject. They close open calls, and note what the recording left out. */
#include <inttypes.h>

#include "analysis/profile/sort.h"
#include "analysis/subjects/calls/image-calls.h"
#include "analysis/symbols/names/short-name.h"

static void lose(Image *image, G_GNUC_UNUSED uint64_t time)
{
	const ImageCalls *calls = image_state(image, &calls_subject);

	if (!calls)
		return;
	for_each_key(ThreadCalls *, thread, calls->threads)
		thread->may_have_gap = true;
}

static void note_tallies(Image *image)
{
	for_each_item(const Note *, note, image->profile->notes) {
		if (g_str_equal(note->code, "call-span"))
			return;
	}
	profile_note(image->profile, "call-span", false,
		     "counted calls are left out, because they do not say in which span they were "
		     "made; record with --calls=trace");
}

static void finish_image(Image *image, uint64_t time)
{
	ImageCalls *calls = image_state(image, &calls_subject);

	if (calls && calls->has_tallies && image->profile->under_is_span)
		note_tallies(image);
	if (!calls || (!g_hash_table_size(calls->threads) && !calls->filters->len))
		return;
	if (!calls_profile(image->profile))
		profile_set_result(image->profile, &calls_subject, calls_profile_new());

	CallsProfile *all = calls_profile(image->profile);

	for_each_key(ThreadCalls *, thread, calls->threads) {
		/* Classic events do not say whether another thread is blocked or has exited. */
		if (!calls->classic_ids || thread->tid == image->process->pid)
			thread_calls_advance(calls, thread, time, false);
		thread_calls_jump(calls, thread, CALL_PATH_NONE, 0);
	}
	for_each_key(const ThreadCalls *, thread, calls->threads)
		call_naming_add_thread(calls, thread);
	call_lengths_finish_image(calls);
	for (CallsSource source = 0; source < CALLS_SOURCES; source++)
		all->sources[source] |= calls->sources[source];
	for_each_item(const char *, flag, calls->filters)
		calls_filters_add(all->filters, flag);
	all->hook_ps = MAX(all->hook_ps, calls->hook_ps);
	all->depth_limit = MAX(all->depth_limit, calls->depth_limit);
	all->shortest_ns = MAX(all->shortest_ns, calls->shortest_ns);
}

static void note_filters(Profile *profile, const GPtrArray *filters)
{
	g_autoptr(GString) flags = g_string_new(NULL);

	for_each_item(const char *, flag, filters)
		g_string_append_printf(flags, " %s", flag);
	if (flags->len)
		profile_note(profile, "call-filter", false,
			     "calls were recorded with%s; those left out count as part of their "
			     "callers, if they have any",
			     flags->str);
}

/* The note's code is not one of the subject's own, because no count and no total lacks anything. */
static void note_untimed(Profile *profile, const CallTree *tree)
{
	g_autoptr(GPtrArray) rows = g_ptr_array_new();
	Examples examples = { 0 };

	g_ptr_array_extend(rows, tree->rows, NULL, NULL);
	sort_by_size(rows, CallRow, untimed_calls);
	for_each_item(const CallRow *, row, rows) {
		if (row->untimed_calls)
			examples_add(&examples, short_name(row->function->name));
	}
	profile_note_examples(
		profile, &examples, COUNTED_ONLY_NOTE, false,
		"functions too small to time were counted only: ",
		"; their time is in their callers', unless you record with --time-all");
}

static void add_notes(Profile *profile)
{
	const CallsProfile *calls = calls_profile(profile);
	const bool *sources = calls->sources;

	note_filters(profile, calls->filters);
	note_untimed(profile, calls->graph->tree);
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
	if (calls_window_is_approximate(profile))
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
	CallsProfile *calls = calls_profile(profile);

	if (!calls)
		return;
	calls->graph->is_sampled = calls->sources[CALLS_FROM_TICK];
	call_graph_view(calls->graph, &(CallsView){ 0 });
	call_lengths_rank(calls);
	add_notes(profile);
}

const Subject calls_subject = {
	.name = "calls",
	.title = "Calls",
	.metrics = (const Metric *const[]){ &call_time_metric, &call_count_metric, NULL },
	.reports = (const Report *const[]){ &calls_report, NULL },
	.panes = calls_panes,
	.own_notes = (const char *const[]){ "call-*", NULL },
	.handlers = call_handlers,
	.classic_handlers = classic_call_handlers,
	.lose = lose,
	.finish_image = finish_image,
	.free_state = image_calls_free,
	.finish = finish,
	.write_json = calls_write_json,
	.free_result = calls_profile_free,
};
