/* Finds what changed between two summaries, and whether each change is more than noise. */
#pragma once

#include "analysis/compare/summary.h"
#include "analysis/subjects/locks/lock-profile.h"
#include "analysis/writer/text-writer.h"

typedef enum {
	CHANGE_SAME,
	CHANGE_BETTER,
	CHANGE_WORSE,
	CHANGE_NOISE,        /* It lies within the margin. */
	CHANGE_INCOMPARABLE, /* A side lacks the figure, or a part of it. */
} ChangeKind;

enum side {
	BEFORE,
	AFTER,
	SIDES
};

typedef struct {
	Estimate sides[SIDES];
	uint64_t related[SIDES]; /* The values of noise_related_metric(). */
	uint64_t untimed[SIDES]; /* Its calls that were counted only, whose time a caller has. */
	uint64_t untimed_callees[SIDES]; /* The calls whose time it has for that reason. */
	uint64_t margin;                 /* The largest change that is noise. */
	ChangeKind kind;
} Change;

typedef struct {
	char *name;
	const char *program; /* NULL unless several programs have something of that name. */
	Change self;         /* It includes library calls. For a lock, it is the time waited. */
	Change inclusive;    /* For a lock, it is the number of waits. */
} ChangeRow;

typedef struct {
	const Metric *metric;
	Change total;
	GPtrArray *functions; /* The largest change first, and noise last. */
} MetricDifference;

typedef struct {
	const Summary *sides[SIDES];
	bool by_inclusive;
	GPtrArray *metrics; /* A MetricDifference for each metric that either side has. */
	GPtrArray *locks;
	GPtrArray *notes;
} Difference;

/* It compares all metrics if @only is NULL. The summaries must outlast it. */
Difference *difference_new(const Summary *before, const Summary *after, const Metric *only,
			   bool by_inclusive);
void difference_free(Difference *difference);

/* Returns CHANGE_BETTER if the total improved, or else the worst of the total and the rows. */
ChangeKind difference_verdict(const Difference *difference, const MetricDifference *part);

/*
 * Whether a metric's verdict counts towards that of the whole. A faster server is idle for longer,
 * so a metric that has idle time does only if it is named, or narrowed to a function.
 */
static inline bool difference_is_decided_by(const Difference *difference, const Metric *metric)
{
	return !metric->is_mostly_idle || difference->metrics->len == 1 ||
	       difference->sides[AFTER]->under;
}

/* Fails unless the stacks of both sides can be matched and measure the same thing. */
bool difference_check_stacks(const Summary *before, const Summary *after, const Metric *metric,
			     GError **error);

static inline uint64_t change_size(const Change *change)
{
	uint64_t before = change->sides[BEFORE].value;
	uint64_t after = change->sides[AFTER].value;

	return MAX(before, after) - MIN(before, after);
}

static inline bool change_has_untimed_calls(const Change *change)
{
	return change->untimed[BEFORE] || change->untimed[AFTER];
}

/* Whether it is known to say nothing, because a function was counted only. */
static inline bool change_is_untimed(const Change *change)
{
	return change->kind == CHANGE_INCOMPARABLE && change_has_untimed_calls(change);
}

/* Returns the kind that a reader most needs to know about. */
static inline ChangeKind change_worst(ChangeKind a, ChangeKind b)
{
	static const int ranks[] = { [CHANGE_SAME] = 0,
				     [CHANGE_NOISE] = 1,
				     [CHANGE_BETTER] = 2,
				     [CHANGE_INCOMPARABLE] = 3,
				     [CHANGE_WORSE] = 4 };

	return ranks[a] > ranks[b] ? a : b;
}

/* These are in difference-output.c. */

void difference_print(const Difference *difference, const TextOptions *options, FILE *stream);
void difference_write_json(struct JsonWriter *out, struct json_object *root,
			   const Difference *difference);
void difference_print_json(const Difference *difference, unsigned top, FILE *stream);

/* Writes "outer;...;inner BEFORE AFTER", from which flamegraph.pl draws a differential graph. */
void difference_print_folded(const Difference *difference, const Metric *metric, FILE *stream);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Difference, difference_free)

/* The rest is shared between difference.c, difference-locks.c and noise.c. */

void difference_compare_locks(Difference *difference);

/* Sets the margin and the kind of a change whose two sides are filled in. */
void difference_classify(const Difference *difference, const Metric *metric, Change *change);

/* Looks a row up in @set. A new one is added to @set and @rows, unless @rows is NULL. */
ChangeRow *change_row_get(GHashTable *set, GPtrArray *rows, const char *name, const char *program);
GHashTable *change_row_set_new(void);
int change_row_compare(const void *first, const void *second, void *by_inclusive);
void change_row_free(void *row);

/* Returns the metric that says more about the same events, as a count does for a time, or NULL. */
const Metric *noise_related_metric(const Metric *metric);

/* Returns the largest change that is either chance, or too small to matter. */
uint64_t noise_margin(const Summary *const *sides, const Metric *metric, const Change *change);
