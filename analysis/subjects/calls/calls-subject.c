/* The calls as a subject: closes those left open, and says what the recording left out. */
#include <inttypes.h>

#include "analysis/subjects/calls/image-calls.h"

/* Longer paths keep their innermost frames. */
#define METRIC_DEPTH_MAX 1024

static void lose(Image *image, uint64_t time)
{
	GHashTableIter iterator;
	ThreadCalls *thread;

	(void)time;
	if (!image->calls)
		return;
	g_hash_table_iter_init(&iterator, image->calls->threads);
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
	if (!image->calls || !g_hash_table_size(image->calls->threads))
		return;
	if (!image->profile->calls)
		image->profile->calls = calls_profile_new();

	Calls *calls = image_calls(image);
	CallsProfile *all = image->profile->calls;

	close_threads(calls, time);
	call_naming_finish(calls);
	for (CallsSource source = 0; source < CALLS_SOURCES; source++)
		all->sources[source] |= calls->sources[source];
	all->hook_ps = MAX(all->hook_ps, calls->hook_ps);
	all->depth_limit = MAX(all->depth_limit, calls->depth_limit);
	all->shortest_ns = MAX(all->shortest_ns, calls->shortest_ns);
}

static void free_image(Image *image)
{
	g_clear_pointer(&image->calls, image_calls_free);
}

/* Tallies cannot be cut exactly at a time. */
static bool is_cut_roughly(const Profile *profile)
{
	const bool *sources = profile->calls->sources;

	return (profile->selection.from_ns || profile->selection.to_ns) &&
	       (sources[CALLS_FROM_PROFILE] || sources[CALLS_FROM_TICK]);
}

static void add_notes(Profile *profile)
{
	const CallsProfile *calls = profile->calls;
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
	if (is_cut_roughly(profile))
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
	CallsProfile *calls = profile->calls;

	if (!calls)
		return;

	/* Calls that were left out are not counted, so a zero proves nothing. */
	bool lacks_calls = is_cut_roughly(profile) || calls->depth_limit || calls->shortest_ns;

	calls_profile_view(calls, &(CallsView){ 0 });
	profile->coverage[METRIC_CALL_TIME] =
		calls->sources[CALLS_FROM_TICK] ? COVERAGE_SAMPLED : COVERAGE_EXACT;
	profile->coverage[METRIC_CALL_COUNT] = lacks_calls ? COVERAGE_SAMPLED : COVERAGE_EXACT;
	add_notes(profile);
}

/* Each function is at the line that calls the next, and the innermost at its first. */
static void fill_stack(Stack *stack, const CallNode *node)
{
	const Frame *line = NULL;

	for (stack->depth = 0; node && stack->depth < METRIC_DEPTH_MAX; node = node->parent) {
		stack->frames[stack->depth++] = line ? line : node->call.function->frame;
		line = node->call.is_direct ? node->call.site : NULL;
	}
	stack->truncated = node != NULL;
}

static void visit_costs(const Profile *profile, Metric metric, CostVisitor *visit, void *data)
{
	const GPtrArray *nodes = profile->calls->tree->nodes;
	Stack *stack = g_malloc(sizeof *stack + METRIC_DEPTH_MAX * sizeof(void *));

	for (unsigned i = 0; i < nodes->len; i++) {
		const CallNode *node = nodes->pdata[i];
		uint64_t value = metric == METRIC_CALL_TIME ? node->self.ns : node->calls;

		if (value) {
			fill_stack(stack, node);
			visit(stack, value, data);
		}
	}
	g_free(stack);
}

static void free_profile(Profile *profile)
{
	g_clear_pointer(&profile->calls, calls_profile_free);
}

const Subject calls_subject = {
	.handlers = call_events,
	.classic_handlers = classic_call_events,
	.lose = lose,
	.finish_image = finish_image,
	.free_image = free_image,
	.finish = finish,
	.visit_costs = visit_costs,
	.free = free_profile,
};
