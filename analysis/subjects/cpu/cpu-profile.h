/* The result of the CPU subject: the sampled time by stack, by function and by thread. */
#pragma once

#include "analysis/call-graph/call-graph.h"
#include "weft/cpu.h"

typedef struct {
	const Stack *stack;
	uint64_t cpu_ns;
	uint64_t samples;
	ThreadSet threads;
} CpuStack;

/*
 * A function without a name is called "module+0xSTART". The code of a module in which not even the
 * starts are known counts as one function, "[module]".
 */
typedef struct {
	const char *name;
	const Frame *frame; /* Any one of the function's frames. */
	bool inlined;       /* It was inlined in every sample. */
	uint64_t self_ns;
	uint64_t inclusive_ns;        /* Each sample counts once, however deep the recursion. */
	GPtrArray *stacks;            /* The stacks whose innermost frame is in it. */
	const CpuStack *last_counted; /* The stack that last added to @inclusive_ns. */
	Frame place;                  /* It is @frame without its line. */
	CallFunction called;          /* The function as the call graph has it. */
} CpuFunction;

typedef struct {
	const Process *process;
	ThreadName thread;
	uint64_t cpu_ns;
	enum cpu_obstacle obstacle;
} CpuThread;

/* After cpu_profile_rank(), each list goes from the largest to the smallest. */
typedef struct CpuProfile {
	uint64_t cpu_ns;
	uint64_t samples;
	uint64_t ranked_ns; /* These two count only what lies under the function of --under. */
	uint64_t ranked_samples;
	uint64_t period_ns; /* If recordings differ, it is the longest period. */
	/* The CPU time by the processes' clocks, or 0 if unknown for the selection. */
	uint64_t clock_ns;
	/* The user asked for these timers. Only then does a gap in them make the report incomplete.
	 */
	bool was_asked_for;
	GPtrArray *stacks;
	GHashTable *stack_index; /* From Stack to CpuStack. */
	GPtrArray *trimmed;      /* @stacks without the frames that are folded at their ends. */
	GPtrArray *by_self;
	GPtrArray *by_inclusive;
	GPtrArray *threads;
	GHashTable *functions; /* From each Frame that has a row to its CpuFunction. */
	CallGraph *graph;      /* See cpu_profile_graph(). */
	bool has_view;         /* The user asked for a view of the graph, and for nothing else. */
} CpuProfile;

extern const Subject cpu_subject;
extern const Metric cpu_metric;
extern const Report cpu_report;
extern const Pane cpu_panes[];

/* Returns NULL if CPU samples were not recorded. */
static inline CpuProfile *cpu_profile(const Profile *profile)
{
	return profile_result(profile, &cpu_subject);
}

void cpu_write_json(struct JsonWriter *out, struct json_object *root);

/* Adds @cost to the one of @rows that @index has for its stack, or to a new one. */
void cpu_stack_merge(GPtrArray *rows, GHashTable *index, const CpuStack *cost);
void cpu_stack_free(CpuStack *row);

CpuProfile *cpu_profile_new(void);
void cpu_profile_free(void *result);

/*
 * Merges the stacks by function and ranks everything. It may be called again. Unless @all_frames is
 * set, standard library functions and lock wrappers get no rows, and their time goes to the
 * program's function that called them.
 */
void cpu_profile_rank(Profile *profile, bool all_frames);

/* Returns the call graph of the ranked samples. It is built when it is first needed. */
CallGraph *cpu_profile_graph(const Profile *profile);
