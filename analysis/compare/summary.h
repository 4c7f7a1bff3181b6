/*
 * A trace's costs by name alone: no addresses, and no lines. It outlasts a rebuild, can be held
 * against the summary of another build, and can be kept in a file.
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
} StackCost;

typedef struct {
	Accuracy accuracy;
	GPtrArray *gaps;    /* Why it may be off, in words. */
	GHashTable *stacks; /* Of StackCost, by folded line. */
} MetricSummary;

/* How many callers of the function in a lock's name are kept. */
#define LOCK_CALLERS_MAX 3

typedef struct {
	char *name; /* A variable, or as in "mutex initialized in setup". */
	/* Of the function in the name, as "inner;outer". NULL if the summary does not say. */
	char *callers;
	const char *program; /* As from summary_program(). */
	bool is_initialized; /* If not, the callers are those of whichever thread came first. */
	uint64_t wait_ns;
	uint64_t waits;
} LockSummary;

typedef struct {
	char *path;
	char *command;
	char *selection; /* The filters, as flags; empty if there were none. */
	char *nameless;  /* A binary that was rebuilt or is gone, or NULL. */
	uint64_t duration_ns;
	uint64_t threads;     /* The most that one process had, or 0 if that is not known. */
	GHashTable *metrics;  /* Of MetricSummary. See summary_metric(). */
	GHashTable *locks;    /* Of LockSummary, by name, callers and program. */
	GHashTable *programs; /* The set of those that its stacks have. */
} Summary;

/* Every metric has one, even if it was not recorded. */
static inline MetricSummary *summary_metric(const Summary *summary, const Metric *metric)
{
	return g_hash_table_lookup(summary->metrics, metric);
}

Summary *summary_new(const char *path);
Summary *summary_of(const Profile *profile, const char *path);
void summary_free(Summary *summary);

/* Its folded line, without the lines and offsets that some names have. */
char *summary_line(const Stack *stack);

/* The base name of the executable that it runs through, as an interned string; or NULL. */
const char *summary_program(const Stack *stack);

char *summary_describe_selection(const Selection *selection);

/* Each copies the strings, and adds to what is there already. */
void summary_add_stack(Summary *summary, const Metric *metric, const char *line, const char *owner,
		       StackPart part);
void summary_add_lock(Summary *summary, const LockSummary *added);

/* summary-file.c */

void summary_write(const Summary *summary, FILE *stream);
Summary *summary_read(const char *path, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Summary, summary_free)
