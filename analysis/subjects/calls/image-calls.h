/* Holds one image's calls while its events are being read: its paths and each thread's costs. */
#pragma once

#include "analysis/subjects/calls/calls-profile.h"
#include "weft/calls.h"

typedef struct {
	uint32_t path;
	uint64_t calls;
	uint64_t untimed_calls;   /* These are among @calls. */
	uint64_t untimed_callees; /* How many untimed calls it has made. */
	uint64_t elapsed_ns;
	uint64_t hooks; /* The number of hooks that ran within @elapsed_ns. */
	uint64_t overhead_ns;
	double untimed_hooks_ns; /* An estimate of those that ran within @elapsed_ns. */
} RawCost;

typedef struct {
	uint32_t path;
	uint64_t depth; /* It may exceed its parent's by more than 1, if recursion was not seen. */
	RawCost *cost;
	uint64_t began; /* It is 0 if the entry was not seen, or if events were lost since. */
} OpenCall;

typedef struct {
	int32_t tid;
	GHashTable *costs; /* The RawCost of each path. */

	/* The rest is used only if the trace has single entries and exits. */
	uint64_t time;
	uint64_t depth;
	OpenCall *open; /* The outermost call comes first. */
	size_t open_count;
	size_t open_capacity;
	bool may_have_gap;
} ThreadCalls;

/* A site whose addresses have been turned into frames. */
typedef struct {
	const Frame *function;
	const Stack *caller; /* The call's line and the lines that it was inlined at, or NULL. */
	uint64_t call_site;
	bool inlined;
	/* If not, the call may have been inlined although @inlined is false. */
	bool is_certain;
} NamedSite;

typedef struct {
	/* The last thread on the path. @cost is that thread's. */
	const ThreadCalls *thread;
	RawCost *cost;
	const CallPath *named;
	Latency *latency; /* That of the path's function, once a call of it has ended. */
} PathCache;

typedef struct ImageCalls {
	Image *image;
	struct call_path *paths; /* A path that is not defined has no site. */
	PathCache *cache;        /* For each path. */
	uint32_t path_count;
	uint32_t path_capacity;
	GHashTable *threads;
	GHashTable *sites;
	GHashTable *lengths; /* It belongs to call-lengths.c, and may be NULL. */
	bool sources[CALLS_SOURCES];
	uint32_t hook_ps;
	uint32_t untimed_hook_ps;
	GPtrArray *filters; /* As in CallsProfile. */
	uint64_t depth_limit;
	uint64_t shortest_ns;
	bool has_listener;
	bool has_tallies;

	/* The rest is for classic events. See classic-calls.c. */
	GHashTable *classic_ids;
	uint32_t classic_sites;
	bool is_fast; /* If both providers are on, only the one that is seen first is read. */
} ImageCalls;

ImageCalls *image_calls(Image *image);
void image_calls_free(void *state);
ThreadCalls *image_calls_thread(ImageCalls *calls, int32_t tid);

/* Grows the arrays to hold @path, so the caller must have checked its range. */
struct call_path *image_calls_path(ImageCalls *calls, uint32_t path);
RawCost *image_calls_cost(ImageCalls *calls, ThreadCalls *thread, uint32_t path);

/* These happen at the thread's current time. A jump moves to @path without counting a call. */
void thread_calls_enter(ImageCalls *calls, ThreadCalls *thread, uint32_t path);
void thread_calls_exit(ImageCalls *calls, ThreadCalls *thread);
void thread_calls_jump(ImageCalls *calls, ThreadCalls *thread, uint32_t path, uint64_t depth);

static inline OpenCall *thread_calls_top(const ThreadCalls *thread)
{
	return thread->open_count ? &thread->open[thread->open_count - 1] : NULL;
}

/* Adds the time up to @time to the innermost call. @by_hook says that a hook ran at its end. */
static inline void thread_calls_advance(const ImageCalls *calls, ThreadCalls *thread, uint64_t time,
					bool by_hook)
{
	const Filter *filter = &calls->image->filter;
	const OpenCall *top = thread_calls_top(thread);

	time = MAX(time, thread->time);
	if (top) {
		top->cost->elapsed_ns += filter_measure(filter, thread->tid, thread->time, time);
		top->cost->hooks += by_hook && filter_has_moment(filter, thread->tid, time);
	}
	thread->time = time;
}

/* call-steps.c */

/* Applies the steps of a weft:call_block that began at @time. Returns false at a malformed one. */
bool thread_calls_follow(ImageCalls *calls, ThreadCalls *thread, uint64_t time, const uint8_t *in,
			 const uint8_t *end);

/* call-lengths.c */

/* Notes that @call has ended at the thread's current time. */
void call_lengths_add(ImageCalls *calls, const ThreadCalls *thread, const OpenCall *call,
		      bool unfinished);
void call_lengths_finish_image(ImageCalls *calls);
void call_lengths_rank(CallsProfile *calls);

/* call-naming.c */

/* If the site is not defined, or not yet, its function is LABEL_NO_STACK. */
const NamedSite *call_naming_site(ImageCalls *calls, uint32_t site);

/* Returns the line of @function at which the site's call is made, or NULL. */
const Frame *call_naming_line_in(const NamedSite *site, const Frame *function);

/* Whether debug information says which function makes the call. */
bool call_naming_knows_caller(const NamedSite *site);

/* Names the thread's paths and adds its costs to the profile, if the thread is selected. */
void call_naming_add_thread(ImageCalls *calls, const ThreadCalls *raw);

extern const NamedHandler call_handlers[];
extern const NamedClassicHandler classic_call_handlers[];
