/*
 * The calls of instrumented functions, by name: what each thread spent on each path, and the trees
 * that are made from that.
 */
#pragma once

#include "analysis/profile/subject.h"

#define PS_PER_NS 1000

typedef struct {
	const Frame *frame; /* Its first line. */
	const char *name;
	const char *label; /* The name, or the signature if another function has that name. */
} CallFunction;

/* One call, as the source has it. */
typedef struct {
	const CallFunction *function;
	const Frame *site; /* The line that makes it; NULL if that is unknown, or a library's. */
	bool is_direct; /* @site is in the instrumented caller, and not in something it called. */
	bool inlined;
} Call;

typedef struct CallPath {
	const struct CallPath *parent; /* NULL for a thread's outermost. */
	Call call;
} CallPath;

typedef struct {
	uint64_t ns;
	uint64_t overhead_ns; /* What was taken out of @ns as the hooks' own cost. */
} CallTime;

typedef struct {
	const CallPath *path;
	uint64_t calls;
	CallTime self;
} CallCost;

typedef struct {
	const Process *process;
	ThreadName thread;
	GArray *costs;
	uint64_t calls; /* These two are of what the filter lets through. */
	uint64_t total_ns;
} CallThread;

typedef struct CallNode {
	struct CallNode *parent;
	Call call;
	unsigned depth; /* From 1. */
	unsigned index;
	GPtrArray *children; /* NULL if there are none. */
	uint64_t calls;
	CallTime self;
	CallTime total;
} CallNode;

typedef struct {
	Call call;
	uint64_t calls;
	CallTime total;
} CallLine;

/* The time in one function on behalf of another. Recursion adds nothing to it. */
typedef struct {
	const CallFunction *caller;
	const CallFunction *callee;
	uint64_t calls;
	CallTime total;
	GPtrArray *lines;
	unsigned open; /* While the tree is walked. */
} CallPair;

typedef struct {
	const CallFunction *function;
	uint64_t calls;
	CallTime self;
	CallTime total;
	bool is_recursive;
	GPtrArray *callers; /* Of CallPair, the largest first. */
	GPtrArray *callees;
	unsigned open;
} CallRow;

typedef enum {
	CALLS_BY_SELF,
	CALLS_BY_INCLUSIVE,
	CALLS_BY_COUNT
} CallOrder;

/* What is asked for. All zeroes is everything. Patterns match names or signatures. */
typedef struct CallsView {
	char **include; /* Only these functions, and what they call. */
	char **exclude; /* These, and what they call, count as part of their callers. */
	unsigned depth; /* So do the calls below it. */
	const char *function;
	CallOrder order;
	bool only_flat;
	bool only_tree;
	bool per_thread;
} CallsView;

typedef struct {
	GPtrArray *nodes; /* Each is followed by its descendants, the largest child first. */
	GPtrArray *rows;  /* In the view's order. */
	uint64_t calls;
	CallTime total;
} CallTree;

typedef enum {
	CALLS_FROM_PROFILE,
	CALLS_FROM_TICK,
	CALLS_FROM_TRACE,
	CALLS_FROM_CLASSIC,
	CALLS_SOURCES
} CallsSource;

typedef struct CallsProfile {
	GHashTable *functions;
	GHashTable *paths;
	GPtrArray *threads; /* The largest first. */
	bool sources[CALLS_SOURCES];
	uint32_t hook_ps;
	uint64_t depth_limit; /* These two are the recording's; 0 is none. */
	uint64_t shortest_ns;
	CallsView view;
	CallTree *tree; /* Of all threads. */
} CallsProfile;

extern const Subject calls_subject;
extern const Metric call_time_metric, call_count_metric;
extern const Report calls_report;
extern const Pane calls_panes[];

/* Returns NULL if calls were not recorded. */
static inline CallsProfile *calls_profile(const Profile *profile)
{
	return profile_result(profile, &calls_subject);
}

void calls_write_json(struct JsonWriter *out, struct json_object *root);

CallsProfile *calls_profile_new(void);
void calls_profile_free(CallsProfile *calls);

/* Each returns the same pointer for the same thing. */
const CallFunction *calls_profile_function(Profile *profile, const Frame *frame);
const CallPath *calls_profile_path(CallsProfile *calls, const CallPath *parent, Call call);

/* Makes the tree anew, and so changes the metrics too. What @view points to has to last. */
void calls_profile_view(CallsProfile *calls, const CallsView *view);

/* "profile", "tick", "trace", "classic", or else "mixed". */
const char *calls_profile_mode(const CallsProfile *calls);

/* Whether --from or --to cuts through tallies, which do not say when each call was made. */
bool calls_are_cut_roughly(const Profile *profile);

bool call_function_matches(const CallFunction *function, const char *pattern);

static inline bool call_time_is_mostly_overhead(CallTime time)
{
	return time.overhead_ns > time.ns;
}

static inline void call_time_add(CallTime *sum, CallTime time)
{
	sum->ns += time.ns;
	sum->overhead_ns += time.overhead_ns;
}

/* call-tree.c */

/* Of one thread, or of all if @thread is NULL. */
CallTree *call_tree_new(const CallsProfile *calls, const CallThread *thread);
void call_tree_free(CallTree *tree);

/* The @count largest nodes, which includes their parents, in the tree's order. 0 is all. */
GPtrArray *call_tree_largest(const CallTree *tree, unsigned count);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(CallTree, call_tree_free)

/* call-rows.c */

/* Adds up @nodes by function and by pair. */
GPtrArray *call_rows_new(const GPtrArray *nodes, CallOrder order);
