/*
 * Makes paths out of classic function events. They have no stack pointers, so a function that
 * longjmp has skipped is closed when an outer one returns, or is seen by its line to make a call.
 */
#include "analysis/subjects/calls/image-calls.h"
#include "weft/clock.h"

/* Above every id that a recording gives out, and every site of one frame. */
#define FIRST_SITE_ID (3U << 30)

/* Two events in a row that are further apart than this say nothing of what an event costs. */
#define EVENT_NS_MAX NS_PER_US

/* How far out to look for the real caller. */
#define SKIPPED_CALLS_MAX 4096

/* A call in one context, or with CALL_PATH_NONE as the context, just its site. */
typedef struct {
	uint64_t function;
	uint64_t call_site;
	uint32_t context;
	uint32_t result;
} Link;

typedef struct ClassicCalls {
	GHashTable *sites;
	GHashTable *links;
	GHashTable *children;
	bool is_fast; /* With both providers on, the one that comes first is read. */
} ClassicCalls;

static unsigned hash_link(const void *pointer)
{
	const Link *link = pointer;

	return (link->function + 3 * link->call_site + link->context) * 0x9e3779b97f4a7c15 >> 32;
}

static gboolean links_are_equal(const void *first, const void *second)
{
	const Link *a = first;
	const Link *b = second;

	return a->function == b->function && a->call_site == b->call_site &&
	       a->context == b->context;
}

static GHashTable *links_new(void)
{
	return g_hash_table_new_full(hash_link, links_are_equal, g_free, NULL);
}

static uint32_t links_find(GHashTable *links, Link link)
{
	const Link *known = g_hash_table_lookup(links, &link);

	return known ? known->result : 0;
}

static uint32_t links_add(GHashTable *links, Link link, uint32_t result)
{
	link.result = result;
	g_hash_table_add(links, g_memdup2(&link, sizeof link));
	return result;
}

void classic_calls_free(ClassicCalls *classic)
{
	g_hash_table_unref(classic->children);
	g_hash_table_unref(classic->links);
	g_hash_table_unref(classic->sites);
	g_free(classic);
}

static uint32_t site_of(Calls *calls, Link link)
{
	GHashTable *sites = calls->classic->sites;

	link.context = CALL_PATH_NONE;

	uint32_t id = links_find(sites, link);

	if (id)
		return id;
	id = links_add(sites, link, FIRST_SITE_ID + g_hash_table_size(sites));

	RawStack *stack = image_define_stack(calls->image, id, CALL_SITE_DEPTH);

	stack->frames[CALL_SITE_FUNCTION] = (RawFrame){ link.function, MODULE_ID_BY_ADDRESS };
	if (link.call_site)
		stack->frames[CALL_SITE_CALLER] =
			(RawFrame){ link.call_site - 1, MODULE_ID_BY_ADDRESS };
	return id;
}

static uint32_t add_path(Calls *calls, Link link, uint32_t site)
{
	const struct call_path *paths = image_calls_path(calls, CALL_PATH_NONE);
	Link child = link;

	child.context = call_path_fold(paths, link.context, link.function);

	uint32_t path = links_find(calls->classic->children, child);

	if (!path) {
		struct call_path made = call_path_make(paths, child.context, link.function, site);

		path = links_add(calls->classic->children, child, calls->paths->len);
		*image_calls_path(calls, path) = made;
	}
	return links_add(calls->classic->links, link, path);
}

static const NamedSite *open_site(Calls *calls, const ThreadCalls *thread, size_t index)
{
	return call_naming_site(calls, image_calls_path(calls, thread->open[index].path)->site);
}

/* Returns how many of the open calls are still running. */
static size_t count_running(Calls *calls, const ThreadCalls *thread, const NamedSite *site)
{
	size_t count = thread->open_count;

	if (!count || !call_naming_knows_caller(site))
		return count;

	const NamedSite *top = open_site(calls, thread, count - 1);

	/* An inlined call gives its host's call site. */
	if (top->call_site == site->call_site && top->function != site->function)
		return count;
	for (size_t i = count; i > 0 && count - i < SKIPPED_CALLS_MAX; i--) {
		if (call_naming_line_in(site, open_site(calls, thread, i - 1)->function))
			return i;
	}
	return count;
}

static uint32_t context_of(const ThreadCalls *thread)
{
	return thread->open_count ? thread_calls_top(thread)->path : CALL_PATH_NONE;
}

static void enter(Calls *calls, ThreadCalls *thread, Link link)
{
	link.context = context_of(thread);

	uint32_t path = links_find(calls->classic->links, link);

	if (!path) {
		uint32_t site = site_of(calls, link);
		size_t running = count_running(calls, thread, call_naming_site(calls, site));

		while (thread->open_count > running)
			thread_calls_exit(calls, thread);
		link.context = context_of(thread);
		path = add_path(calls, link, site);
	}
	thread_calls_enter(calls, thread, path);
}

/* The fast provider does not say which function returns. */
static void leave(Calls *calls, ThreadCalls *thread, uint64_t function)
{
	size_t count = thread->open_count;

	while (count && !calls->classic->is_fast &&
	       image_calls_path(calls, thread->open[count - 1].path)->function != function)
		count--;
	while (count && thread->open_count >= count)
		thread_calls_exit(calls, thread);
}

/* Returns NULL if the event is not to be read. */
static ThreadCalls *advance(Image *image, const Event *event, bool is_fast)
{
	if (image->left_out)
		return NULL;

	Calls *calls = image_calls(image);

	if (!calls->classic) {
		calls->classic = g_new(ClassicCalls, 1);
		*calls->classic = (ClassicCalls){ links_new(), links_new(), links_new(), is_fast };
		calls->sources[CALLS_FROM_CLASSIC] = true;
	}
	if (calls->classic->is_fast != is_fast)
		return NULL;

	ThreadCalls *thread = image_calls_thread(calls, (int32_t)event_number(event, "vtid"));
	uint64_t gap_ns = event->timestamp - thread->time;

	/* An event costs no more than the shortest time between two, if the threads are known. */
	if (thread->tid && gap_ns && gap_ns < EVENT_NS_MAX &&
	    (!calls->hook_ps || gap_ns * PS_PER_NS < calls->hook_ps))
		calls->hook_ps = gap_ns * PS_PER_NS;
	if (thread->may_have_gap && is_fast)
		thread_calls_jump(calls, thread, CALL_PATH_NONE, 0);
	thread->may_have_gap = false;
	thread_calls_advance(calls, thread, event->timestamp, true);
	return thread;
}

static void on_either_entry(Image *image, const Event *event, bool is_fast)
{
	ThreadCalls *thread = advance(image, event, is_fast);

	if (thread)
		enter(image_calls(image), thread,
		      (Link){ .function = event_number(event, "addr"),
			      .call_site = is_fast ? 0 : event_number(event, "call_site") });
}

static void on_entry(Image *image, const Event *event)
{
	on_either_entry(image, event, false);
}

static void on_fast_entry(Image *image, const Event *event)
{
	on_either_entry(image, event, true);
}

static void on_return(Image *image, const Event *event)
{
	ThreadCalls *thread = advance(image, event, false);

	if (thread)
		leave(image_calls(image), thread, event_number(event, "addr"));
}

static void on_fast_return(Image *image, const Event *event)
{
	ThreadCalls *thread = advance(image, event, true);

	if (thread)
		leave(image_calls(image), thread, 0);
}

const NamedClassicHandler classic_call_events[] = {
	{ "lttng_ust_cyg_profile:func_entry", on_entry },
	{ "lttng_ust_cyg_profile:func_exit", on_return },
	{ "lttng_ust_cyg_profile_fast:func_entry", on_fast_entry },
	{ "lttng_ust_cyg_profile_fast:func_exit", on_fast_return },
	{ NULL, NULL },
};
