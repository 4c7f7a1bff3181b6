/* Where the sampled CPU time went: by stack, by function and by thread. */
#pragma once

#include "analysis/profile/subject.h"
#include "weft/cpu.h"

typedef struct {
	const Stack *stack;
	uint64_t cpu_ns;
	uint64_t samples;
	ThreadSet threads;
} CpuStack;

/* The code in one module that has no name counts as one function, "[module]". */
typedef struct {
	const char *name;
	const Frame *frame; /* Any one in it. */
	bool inlined;       /* Wherever it was seen. */
	uint64_t self_ns;
	uint64_t inclusive_ns; /* Each sample counts once, however deep the recursion. */
	GPtrArray *stacks;     /* Those that end in it. */
} CpuFunction;

typedef struct {
	const Process *process;
	ThreadName thread;
	uint64_t cpu_ns;
	enum cpu_obstacle obstacle;
} CpuThread;

/* Once it is finished, each list goes from the largest to the smallest. */
typedef struct CpuProfile {
	uint64_t cpu_ns;
	uint64_t samples;
	uint64_t period_ns; /* The longest, if recordings differ. */
	uint64_t clock_ns;  /* By the processes' own clocks; 0 if not known for the selection. */
	GPtrArray *stacks;
	GHashTable *stack_index; /* From Stack to CpuStack. */
	GPtrArray *billed;       /* @stacks without the frames that are folded at their ends. */
	GPtrArray *by_self;
	GPtrArray *by_inclusive;
	GPtrArray *threads;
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
void cpu_profile_free(CpuProfile *cpu);

void cpu_profile_add(CpuProfile *cpu, const CpuStack *cost);

/*
 * Merges the stacks by function, and ranks everything; it may be done again. Unless @all_frames,
 * the time of a standard library's function or a lock wrapper is that of the program's function
 * that called it, and they have no rows.
 */
void cpu_profile_rank(Profile *profile, bool all_frames);

/* NULL for none. */
const char *cpu_obstacle_name(enum cpu_obstacle obstacle);
