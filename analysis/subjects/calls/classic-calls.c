/*
 * Builds call paths from classic function events. These have no stack pointers. So a function that
 * longjmp has left is closed when an outer function returns, or when the line of a call shows that
 * an outer function made it.
 */
#include "analysis/profile/tables.h"
#include "analysis/subjects/calls/image-calls.h"
#include "weft/clock.h"

/* This is above every id that a recording or image_site() gives out. */
#define FIRST_SITE_ID (3U << 30)

/* Two events in a row that are further apart than this say nothing of what an event costs. */
#define EVENT_NS_MAX NS_PER_US

/* How many enclosing calls are searched for the real caller. */
#define SKIPPED_CALLS_MAX 4096

/* A call, and the id that it has been given. */
typedef struct {
	uint64_t function;
	uint64_t call_site;
	uint32_t context; /* The path that the call is made on. */
	enum key_kind {
		KEY_SITE,        /* The id is the call's site, whatever the context. */
		KEY_PATH,        /* The id is the path that the call leads to. */
		KEY_FOLDED_PATH, /* The same, for the context that recursion is folded to. */
	} kind;
	uint32_t id;
} CallKey;

static unsigned hash_key(const void *pointer)
{
	const CallKey *key = pointer;

	return (key->function + 3 * key->call_site + key->context) * 0x9e3779b97f4a7c15 >> 32;
}

static gboolean keys_are_equal(const void *first, const void *second)
{
	return memcmp(first, second, offsetof(CallKey, id)) == 0;
}

/* Returns where the id for @key is kept. It is 0 if the call is new. */
static uint32_t *id_of(ImageCalls *calls, CallKey key, enum key_kind kind)
{
	key.kind = kind;
	return &set_get(CallKey, calls->classic_ids, &key)->id;
}

static uint32_t site_of(ImageCalls *calls, CallKey key)
{
	key.context = CALL_PATH_NONE;

	uint32_t *id = id_of(calls, key, KEY_SITE);

	if (*id)
		return *id;
	*id = FIRST_SITE_ID + calls->classic_sites++;

	RawStack *stack = image_define_stack(calls->image, *id, CALL_SITE_DEPTH);

	stack->frames[CALL_SITE_FUNCTION] = (RawFrame){ key.function, MODULE_ID_BY_ADDRESS };
	if (key.call_site)
		stack->frames[CALL_SITE_CALLER] =
			(RawFrame){ key.call_site - 1, MODULE_ID_BY_ADDRESS };
	return *id;
}

static uint32_t add_path(ImageCalls *calls, CallKey key, uint32_t site)
{
	struct call_paths paths = { call_path_in_array, calls->paths };
	CallKey child = key;

	child.context = call_path_fold(paths, key.context, key.function);

	uint32_t *path = id_of(calls, child, KEY_FOLDED_PATH);

	if (!*path) {
		struct call_path made = call_path_make(paths, child.context, key.function, site);

		*path = calls->path_count;
		*image_calls_path(calls, *path) = made;
	}
	return *id_of(calls, key, KEY_PATH) = *path;
}

static const NamedSite *open_site(ImageCalls *calls, const ThreadCalls *thread, size_t index)
{
	return call_naming_site(calls, image_calls_path(calls, thread->open[index].path)->site);
}

/* Returns how many of the open calls are still running. */
static size_t count_running(ImageCalls *calls, const ThreadCalls *thread, const NamedSite *site)
{
	size_t count = thread->open_count;

	if (!count || !call_naming_knows_caller(site))
		return count;

	const NamedSite *top = open_site(calls, thread, count - 1);

	/* An inlined call reports the call site of the function that it was inlined into. */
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

static void enter(ImageCalls *calls, ThreadCalls *thread, CallKey key)
{
	key.context = context_of(thread);

	uint32_t path = *id_of(calls, key, KEY_PATH);

	if (!path) {
		uint32_t site = site_of(calls, key);
		size_t running = count_running(calls, thread, call_naming_site(calls, site));

		while (thread->open_count > running)
			thread_calls_exit(calls, thread);
		key.context = context_of(thread);
		path = add_path(calls, key, site);
	}
	thread_calls_enter(calls, thread, path);
}

/* The fast provider does not say which function returns. */
static void leave(ImageCalls *calls, ThreadCalls *thread, uint64_t function)
{
	size_t count = thread->open_count;

	while (count && !calls->is_fast &&
	       image_calls_path(calls, thread->open[count - 1].path)->function != function)
		count--;
	while (count && thread->open_count >= count)
		thread_calls_exit(calls, thread);
}

/* Moves the event's thread on to its time. Returns NULL if the event is to be ignored. */
static ThreadCalls *advance(Image *image, const Event *event, bool is_fast)
{
	if (image->left_out)
		return NULL;

	ImageCalls *calls = image_calls(image);

	if (!calls->classic_ids) {
		calls->classic_ids = g_hash_table_new_full(hash_key, keys_are_equal, g_free, NULL);
		calls->is_fast = is_fast;
		calls->sources[CALLS_FROM_CLASSIC] = true;
	}
	if (calls->is_fast != is_fast)
		return NULL;

	ThreadCalls *thread = image_calls_thread(calls, (int32_t)event_number(event, "vtid"));
	uint64_t gap_ns = event->timestamp - thread->time;

	/* Within one known thread, an event costs at most the shortest time between two events. */
	if (thread->tid && gap_ns && gap_ns < EVENT_NS_MAX &&
	    (!calls->hook_ps || gap_ns * PS_PER_NS < calls->hook_ps))
		calls->hook_ps = gap_ns * PS_PER_NS;
	if (thread->may_have_gap && is_fast)
		thread_calls_jump(calls, thread, CALL_PATH_NONE, 0);
	thread->may_have_gap = false;
	thread_calls_advance(calls, thread, event->timestamp, true);
	return thread;
}

static void on_entry(Image *image, const Event *event)
{
	ThreadCalls *thread = advance(image, event, false);

	if (thread)
		enter(image_calls(image), thread,
		      (CallKey){ .function = event_number(event, "addr"),
				 .call_site = event_number(event, "call_site") });
}

static void on_fast_entry(Image *image, const Event *event)
{
	ThreadCalls *thread = advance(image, event, true);

	if (thread)
		enter(image_calls(image), thread,
		      (CallKey){ .function = event_number(event, "addr") });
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

const NamedClassicHandler classic_call_handlers[] = {
	{ "lttng_ust_cyg_profile:func_entry", on_entry },
	{ "lttng_ust_cyg_profile:func_exit", on_return },
	{ "lttng_ust_cyg_profile_fast:func_entry", on_fast_entry },
	{ "lttng_ust_cyg_profile_fast:func_exit", on_fast_return },
	{ NULL, NULL },
};
