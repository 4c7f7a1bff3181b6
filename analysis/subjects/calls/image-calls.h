/* One image's calls while its events are being read: paths by number, and each thread's costs. */
#pragma once

#include "analysis/profile/subject.h"
#include "analysis/subjects/calls/calls-profile.h"
#include "weft/calls.h"

typedef struct {
	uint64_t calls;
	uint64_t elapsed_ns;
	uint64_t hooks; /* That ran within that time. */
	uint64_t overhead_ns;
} RawCost;

typedef struct {
	uint32_t path;
	uint64_t depth; /* Leaps if the recursion in between was not seen. */
	RawCost *cost;
} OpenCall;

typedef struct {
	int32_t tid;
	GHashTable *costs; /* By path. */

	/* For entries and exits. */
	uint64_t time;
	uint64_t depth;
	OpenCall *open; /* The outermost first. */
	size_t open_count;
	size_t open_room;
	bool may_have_gap;
} ThreadCalls;

/* What a site says, with names. */
typedef struct {
	const Frame *function;
	const Stack *caller; /* The call's line, and those that it was inlined at; or NULL. */
	uint64_t call_site;
	bool inlined;
	bool is_certain; /* Otherwise it may have been inlined after all. */
} NamedSite;

typedef struct {
	const ThreadCalls *thread; /* The last to be on the path, and its cost there. */
	RawCost *cost;
	const CallPath *named;
} PathNotes;

typedef struct Calls {
	Image *image;
	GArray *paths; /* Of struct call_path. One that is not defined has no site. */
	GArray *notes;
	GHashTable *threads;
	GHashTable *sites;
	bool sources[CALLS_SOURCES];
	uint32_t hook_ps;
	uint64_t depth_limit;
	uint64_t shortest_ns;
	bool has_listener;
	struct ClassicCalls *classic;
} Calls;

/* image-calls.c */

Calls *image_calls(Image *image);
void image_calls_free(Calls *calls);
ThreadCalls *image_calls_thread(Calls *calls, int32_t tid);

/* Makes room for it, so the caller has bounded @path. */
struct call_path *image_calls_path(Calls *calls, uint32_t path);
RawCost *image_calls_cost(Calls *calls, ThreadCalls *thread, uint32_t path);

/* Each of these happens at the thread's time. */
void thread_calls_enter(Calls *calls, ThreadCalls *thread, uint32_t path);
void thread_calls_exit(Calls *calls, ThreadCalls *thread);
void thread_calls_jump(Calls *calls, ThreadCalls *thread, uint32_t path, uint64_t depth);

static inline OpenCall *thread_calls_top(const ThreadCalls *thread)
{
	return thread->open_count ? &thread->open[thread->open_count - 1] : NULL;
}

/* Gives the time up to @time to the innermost call, with the hook that ends it if there is one. */
static inline void thread_calls_advance(const Calls *calls, ThreadCalls *thread, uint64_t time,
					bool by_hook)
{
	const OpenCall *top = thread_calls_top(thread);

	time = MAX(time, thread->time);
	if (top) {
		top->cost->elapsed_ns += filter_clip(&calls->image->filter, time) -
					 filter_clip(&calls->image->filter, thread->time);
		top->cost->hooks += by_hook && filter_has_time(&calls->image->filter, time);
	}
	thread->time = time;
}

/* call-naming.c */

/* One that is not defined, or not yet, has a label for its function. */
const NamedSite *call_naming_site(Calls *calls, uint32_t site);

/* The line of @function at which the site's call is made, or NULL. */
const Frame *call_naming_line_in(const NamedSite *site, const Frame *function);

/* Whether debug information says which function makes the call. */
bool call_naming_knows_caller(const NamedSite *site);

/* Hands the threads' costs to the profile. */
void call_naming_finish(Calls *calls);

/* call-events.c */

extern const NamedHandler call_events[];

/* classic-calls.c */

extern const NamedClassicHandler classic_call_events[];
void classic_calls_free(struct ClassicCalls *classic);
