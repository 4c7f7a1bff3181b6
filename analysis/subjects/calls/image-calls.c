/* Follows each thread from path to path, and tells the journal. */
#include "analysis/subjects/calls/image-calls.h"

#include "analysis/timeline/timeline.h"

static void free_thread(void *pointer)
{
	ThreadCalls *thread = pointer;

	g_hash_table_unref(thread->costs);
	g_free(thread->open);
	g_free(thread);
}

Calls *image_calls(Image *image)
{
	Calls *calls = image_state(image, &calls_subject);

	if (!calls) {
		calls = image_set_state(image, &calls_subject, g_new(Calls, 1));
		*calls = (Calls){
			.image = image,
			.paths = g_array_new(false, true, sizeof(struct call_path)),
			.notes = g_array_new(false, true, sizeof(PathNotes)),
			.threads = g_hash_table_new_full(NULL, NULL, NULL, free_thread),
			.sites = g_hash_table_new_full(NULL, NULL, NULL, g_free),
			.has_listener = timeline_wants(image, TIMELINE_ENTER) ||
					timeline_wants(image, TIMELINE_EXIT),
		};
		image_calls_path(calls, CALL_PATH_NONE);
	}
	return calls;
}

void image_calls_free(Calls *calls)
{
	g_clear_pointer(&calls->classic, classic_calls_free);
	g_hash_table_unref(calls->sites);
	g_hash_table_unref(calls->threads);
	g_array_unref(calls->notes);
	g_array_unref(calls->paths);
	g_free(calls);
}

ThreadCalls *image_calls_thread(Calls *calls, int32_t tid)
{
	ThreadCalls *thread = g_hash_table_lookup(calls->threads, GINT_TO_POINTER(tid));

	if (!thread) {
		thread = g_new0(ThreadCalls, 1);
		thread->tid = tid;
		thread_table_keep_name(calls->image->threads, tid);
		thread->costs = g_hash_table_new_full(NULL, NULL, NULL, g_free);
		g_hash_table_insert(calls->threads, GINT_TO_POINTER(tid), thread);
	}
	return thread;
}

struct call_path *image_calls_path(Calls *calls, uint32_t path)
{
	if (path >= calls->paths->len) {
		g_array_set_size(calls->paths, path + 1);
		g_array_set_size(calls->notes, path + 1);
	}
	return &g_array_index(calls->paths, struct call_path, path);
}

RawCost *image_calls_cost(Calls *calls, ThreadCalls *thread, uint32_t path)
{
	image_calls_path(calls, path);

	PathNotes *notes = &g_array_index(calls->notes, PathNotes, path);

	if (notes->thread == thread)
		return notes->cost;
	notes->thread = thread;
	notes->cost = g_hash_table_lookup(thread->costs, GUINT_TO_POINTER(path));
	if (!notes->cost) {
		notes->cost = g_new0(RawCost, 1);
		g_hash_table_insert(thread->costs, GUINT_TO_POINTER(path), notes->cost);
	}
	return notes->cost;
}

static void tell(Calls *calls, const ThreadCalls *thread, TimelineEventKind kind, uint32_t path,
		 bool unfinished)
{
	const NamedSite *site = call_naming_site(calls, image_calls_path(calls, path)->site);
	RawTimelineEvent event = { .kind = kind,
				   .tid = thread->tid,
				   .time = thread->time,
				   .frame = site->function,
				   .unfinished = unfinished };

	timeline_add(calls->image, &event);
}

static RawCost *push(Calls *calls, ThreadCalls *thread, uint32_t path, uint64_t depth)
{
	RawCost *cost = image_calls_cost(calls, thread, path);

	if (thread->open_count == thread->open_room) {
		thread->open_room = 2 * thread->open_room + 4;
		thread->open = g_renew(OpenCall, thread->open, thread->open_room);
	}
	thread->open[thread->open_count++] = (OpenCall){ path, depth, cost };
	if (calls->has_listener)
		tell(calls, thread, TIMELINE_ENTER, path, false);
	return cost;
}

static void pop(Calls *calls, ThreadCalls *thread, bool unfinished)
{
	thread->open_count--;
	if (calls->has_listener)
		tell(calls, thread, TIMELINE_EXIT, thread->open[thread->open_count].path,
		     unfinished);
}

static void return_to(Calls *calls, ThreadCalls *thread, uint64_t depth, bool unfinished)
{
	while (thread->open_count && thread_calls_top(thread)->depth > depth)
		pop(calls, thread, unfinished);
	thread->depth = depth;
}

void thread_calls_enter(Calls *calls, ThreadCalls *thread, uint32_t path)
{
	push(calls, thread, path, ++thread->depth)->calls +=
		filter_has_time(&calls->image->filter, thread->time);
}

void thread_calls_exit(Calls *calls, ThreadCalls *thread)
{
	if (thread->depth)
		return_to(calls, thread, thread->depth - 1, false);
}

/* The calls that this opens were made earlier, and are not counted. */
void thread_calls_jump(Calls *calls, ThreadCalls *thread, uint32_t path, uint64_t depth)
{
	return_to(calls, thread, path ? depth : 0, !path);

	if (!thread->depth || (thread->open_count && thread_calls_top(thread)->path == path &&
			       thread_calls_top(thread)->depth == depth))
		return;

	g_autoptr(GArray) chain = g_array_new(false, false, sizeof path);
	size_t kept = 0;

	for (; path; path = image_calls_path(calls, path)->parent)
		g_array_append_val(chain, path);

	const uint32_t *outermost = &g_array_index(chain, uint32_t, chain->len - 1);

	while (kept < MIN(thread->open_count, chain->len) &&
	       thread->open[kept].path == *(outermost - kept))
		kept++;
	while (thread->open_count > kept)
		pop(calls, thread, false);
	for (; kept < chain->len; kept++)
		push(calls, thread, *(outermost - kept), MIN(kept + 1, depth));
	thread_calls_top(thread)->depth = depth;
}
