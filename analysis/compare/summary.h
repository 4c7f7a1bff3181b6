/*
 * A summary has a trace's costs by function name alone, without addresses or lines. It therefore
 * stays valid after a rebuild, can be compared with that of another build, and can be saved.
 */
#pragma once

#include <stdio.h>

#include "analysis/compare/uncertainty.h"
#include "analysis/subjects/subjects.h"

/* One of the stacks that have the same functions. They differ in their lines or their program. */
typedef struct {
	const char *program; /* As from summary_program(). */
	Estimate estimate;
} StackPart;

typedef struct {
	Estimate estimate;
	GArray *parts; /* Of StackPart. They add up to the estimate. */
	char *owner;   /* The innermost function that is the program's own. */
	/* Its value in each of several runs, whose mean is the estimate. NULL if all are equal. */
	uint64_t *by_run;
} StackCost;

static inline uint64_t stack_cost_in_run(const StackCost *cost, unsigned run)
{
	return cost->by_run ? cost->by_run[run] : cost->estimate.value;
}

#define SUMMARY_RUNS_MAX 1000

/* The only stack of each metric, in a summary that has only totals. */
#define SUMMARY_TOTAL "[total]"

typedef struct {
	Accuracy accuracy;
	uint64_t doubt;     /* A figure may be off by this much. See uncertainty_of_sums(). */
	GPtrArray *gaps;    /* Sentences that say why the figures may be off. */
	GHashTable *stacks; /* Of StackCost, keyed by summary_line(). */
} MetricSummary;

/* How many callers of the function in a lock's name are kept. */
#define LOCK_CALLERS_MAX 3

typedef struct {
	char *name; /* A variable, or a phrase like "mutex initialized in setup". */
	/* The callers of the function in the name, as "inner;outer". NULL if they are unknown. */
	char *callers;
	const char *program; /* As from summary_program(). */
	bool is_initialized; /* If false, the callers are those of whichever thread came first. */
	uint64_t wait_ns;
	uint64_t waits;
} LockSummary;

typedef struct Summary {
	char *path;
	char *command;
	char *selection;   /* The filters, as flags; empty if there were none. */
	char *under;       /* The function that it was narrowed to, or NULL. */
	char *not_found;   /* Says why that function was not found, or is NULL. */
	char *lost_binary; /* A binary that was rebuilt or is gone, or NULL. */
	unsigned runs;     /* If it was made from several, its figures are their means. */
	bool has_only_totals;
	/* A summary with only totals for each executable's name, or NULL if it was not divided. */
	GHashTable *executables;
	uint64_t duration_ns;
	uint64_t threads;     /* The most that one process had, or 0 if that is not known. */
	GHashTable *metrics;  /* Of MetricSummary. See summary_metric(). */
	GHashTable *locks;    /* Of LockSummary, by name, callers and program. */
	GHashTable *programs; /* The set of the programs in its stacks. */
	/*
	 * If every wait was recorded, this has the part that a recording with --waits=off has too,
	 * for comparing with such a one. Otherwise it is NULL.
	 */
	struct Summary *pthread_only;
} Summary;

/* Every metric has one, even if it was not recorded. */
static inline MetricSummary *summary_metric(const Summary *summary, const Metric *metric)
{
	return g_hash_table_lookup(summary->metrics, metric->name);
}

Summary *summary_new(const char *path);
Summary *summary_of(const Profile *profile, const char *path);
void summary_free(Summary *summary);

/* Gives a finished summary its @pthread_only, with no locks and nothing in the metrics that differ.
 */
Summary *summary_add_pthread_part(Summary *summary);

/* Returns the part of @summary whose kinds of wait @other covers too. */
static inline const Summary *summary_common_part(const Summary *summary, bool other_has_all_waits)
{
	return summary->pthread_only && !other_has_all_waits ? summary->pthread_only : summary;
}

/* Drops the locks, and the stacks that do not have @function. This is in summary-under.c. */
void summary_narrow(Summary *summary, const char *function);

/* Whether a line from summary_line() has a function that @typed names. */
bool summary_line_has(const char *line, const char *typed);

/* Returns a sentence if part of @function's cost went to a caller outside it, or else NULL. */
char *summary_describe_untimed(const Summary *summary, const Metric *metric, const char *function);

/* Adds that sentence to the gaps of each metric, for the function that the summary is under. */
void summary_note_untimed(Summary *summary);

/* Returns the stack's folded line, without the line numbers and offsets that some names have. */
char *summary_line(const Stack *stack);

/* Returns the base name of the executable in the stack, as an interned string, or NULL. */
const char *summary_program(const Stack *stack);

char *summary_describe_selection(const Selection *selection);

/* Each of these copies the strings, and adds to any entry that exists already. */
void summary_add_stack(Summary *summary, const Metric *metric, const char *line, const char *owner,
		       StackPart part);
void summary_add_lock(Summary *summary, const LockSummary *added);

/* Sets the value in each run of a stack that has been added. It takes over @by_run. */
void summary_set_runs(Summary *summary, const Metric *metric, const char *line, uint64_t *by_run);

/* Takes over @part. */
void summary_add_executable(Summary *summary, const char *name, Summary *part);

/* These are in summary-merge.c. */

/* Returns one summary of all the runs in @summaries, which must have the same filters. */
Summary *summary_merge(const GPtrArray *summaries);

/* Returns a copy without the stacks and the locks. */
Summary *summary_totals(const Summary *summary);

/* These are in summary-write.c and summary-read.c. */

void summary_write(const Summary *summary, FILE *stream);
Summary *summary_read(const char *path, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Summary, summary_free)
