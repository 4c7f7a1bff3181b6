/*
 * A call graph has what each thread spent on each path of named functions, and the tree and the
 * lists of callers and callees that are built from those paths. Instrumented calls and CPU samples
 * each have one.
 */
#pragma once

#include "analysis/profile/subject.h"
#include "weft/clock.h"

typedef struct {
	const Frame *frame; /* The function's first line. */
	const char *name;
	const char *label; /* The name, or the signature if another function has that name. */
} CallFunction;

/* A call as it appears in the source code. */
typedef struct {
	const CallFunction *function;
	const Frame *site; /* The calling line, or NULL if it is unknown or in a library. */
	bool is_direct; /* @site is in the instrumented caller, and not in something it called. */
	bool inlined;
} Call;

typedef struct CallPath {
	const struct CallPath *parent; /* It is NULL for a thread's outermost call. */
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
	uint64_t untimed_calls; /* Those of @calls that were counted only. A caller has their time.
				 */
} CallCost;

typedef struct {
	const Process *process;
	ThreadName thread;
	GArray *costs;
	uint64_t calls; /* These two count only what the view's filters let through. */
	uint64_t total_ns;
} CallThread;

typedef struct CallNode {
	struct CallNode *parent;
	Call call;
	unsigned depth; /* It is 1 for an outermost call. */
	unsigned index;
	GSList *children; /* The smallest comes first. */
	uint64_t calls;
	uint64_t untimed_calls;
	CallTime self;
	CallTime total;
} CallNode;

typedef struct {
	Call call;
	uint64_t calls;
	uint64_t untimed_calls;
	CallTime total;
} CallLine;

/* The calls from one function to another. Recursion does not count their time twice. */
typedef struct {
	const CallFunction *caller;
	const CallFunction *callee;
	uint64_t calls;
	uint64_t untimed_calls;
	CallTime total;
	GPtrArray *lines;
	unsigned open; /* How many of its nodes enclose the one that call_rows_new() is at. */
} CallPair;

typedef struct {
	const CallFunction *function;
	uint64_t calls;
	uint64_t untimed_calls;
	CallTime self;
	CallTime total;
	bool is_recursive;
	GPtrArray *callers; /* Both lists hold CallPair, the largest first. */
	GPtrArray *callees;
	unsigned open; /* It is like CallPair.open. */
} CallRow;

typedef enum {
	CALLS_BY_SELF,
	CALLS_BY_INCLUSIVE,
	CALLS_BY_COUNT
} CallOrder;

/* What the user asks to see. All zeroes shows everything. Patterns match names or signatures. */
typedef struct CallsView {
	char **include; /* Only these functions, and what they call, are shown. */
	char **exclude; /* These, and what they call, count as part of their callers. */
	unsigned depth; /* So do the calls below this depth, unless it is 0. */
	const char *function;
	CallOrder order;
	bool only_flat;
	bool only_tree;
	bool per_thread;
} CallsView;

typedef struct {
	GPtrArray *nodes; /* Each is followed by its descendants, the largest child first. */
	GPtrArray *rows;  /* They are in the view's order. */
	uint64_t calls;
	uint64_t untimed_calls;
	CallTime total;
} CallTree;

typedef struct {
	GHashTable *functions;
	GHashTable *paths;
	GPtrArray *threads; /* The largest first. */
	bool is_sampled;    /* The times are estimates. */
	bool counts_calls;  /* If not, every number of calls is 0, and is not shown. */
	CallsView view;
	CallTree *tree; /* It covers all threads. */
} CallGraph;

CallGraph *call_graph_new(void);
void call_graph_free(CallGraph *graph);

/* Returns the same pointer for the same function. Its name is kept in @texts. */
const CallFunction *call_graph_function(CallGraph *graph, const Frame *frame, GStringChunk *texts);

/* Returns the same pointer for the same arguments. */
const CallPath *call_graph_path(CallGraph *graph, const CallPath *parent, Call call);

/* These compare the parent, function and site. They also work on a CallNode, which begins alike. */
unsigned call_path_hash(const void *path);
gboolean call_path_equal(const void *first, const void *second);

/* Rebuilds the tree. The strings in @view must stay valid. */
void call_graph_view(CallGraph *graph, const CallsView *view);

bool call_function_matches(const CallFunction *function, const char *pattern);

static inline bool call_time_is_mostly_overhead(CallTime time)
{
	return time.overhead_ns > time.ns;
}

/* Whether so little of a function's time was measured that a figure would mislead. */
static inline bool call_time_is_counted_only(CallTime time, uint64_t calls, uint64_t untimed_calls)
{
	return untimed_calls && (untimed_calls > calls / 2 || !time.ns) &&
	       (time.ns < NS_PER_MS || call_time_is_mostly_overhead(time));
}

static inline void call_time_add(CallTime *sum, CallTime time)
{
	sum->ns += time.ns;
	sum->overhead_ns += time.overhead_ns;
}

/* call-tree.c */

/* Builds the tree of @thread, or of all threads if it is NULL. */
CallTree *call_tree_new(const CallGraph *graph, const CallThread *thread);
void call_tree_free(CallTree *tree);

/* Returns the @count largest nodes (0 means all) in the tree's order. None lacks its parent. */
GPtrArray *call_tree_largest(const CallTree *tree, unsigned count);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(CallTree, call_tree_free)

/* call-rows.c */

/* Adds up @nodes by function and by pair. */
GPtrArray *call_rows_new(const GPtrArray *nodes, CallOrder order);

/* text-call-graph.c */

typedef struct {
	const struct TextWriter *out;
	const CallGraph *graph;
	const CallTree *tree; /* The graph's own, or that of one thread. */
	/* A time was marked as rough, so the hint that explains the mark is needed. */
	bool has_rough_times;
	bool has_untimed_calls; /* It is the same for a function that was counted only. */
} CallPrinter;

char *call_printer_time(CallPrinter *printer, CallTime time);

/* Prints @usual rows, unless the view or --top asks for more. */
void call_printer_tree(CallPrinter *printer, unsigned usual);

/* Prints what the view asks for: the list, the tree, or a function's callers and callees. */
void call_printer_views(CallPrinter *printer);

/* json-call-graph.c */

/* Puts the keys of a time, which begin with @prefix. */
void call_time_put(struct json_object *object, const char *prefix, CallTime time);

/* Puts "functions" and "tree". */
void call_tree_put(struct JsonWriter *out, struct json_object *object, const CallGraph *graph,
		   const CallTree *tree);
