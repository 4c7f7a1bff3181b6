/* What changed between two summaries, and whether the change means anything. */
#pragma once

#include "analysis/compare/summary.h"
#include "analysis/export/export.h"
#include "analysis/subjects/locks/lock-profile.h"

typedef enum {
	CHANGE_SAME,
	CHANGE_BETTER,
	CHANGE_WORSE,
	CHANGE_NOISE,        /* Within the margin. */
	CHANGE_INCOMPARABLE, /* A side lacks the figure, or a part of it. */
} ChangeKind;

enum side {
	BEFORE,
	AFTER,
	SIDES
};

typedef struct {
	Estimate sides[SIDES];
	uint64_t companions[SIDES]; /* See noise_companion(). */
	uint64_t margin;            /* Of their difference. */
	ChangeKind kind;
} Change;

typedef struct {
	char *name;
	const char *program; /* Only if several programs have something of that name. */
	Change self; /* With that of the libraries that it calls. For a lock: the time waited. */
	Change inclusive; /* For a lock: the number of waits. */
} ChangeRow;

typedef struct {
	const Metric *metric;
	Change total;
	GPtrArray *functions; /* The largest change first, and noise last. */
} MetricDifference;

typedef struct {
	const Summary *sides[SIDES];
	bool by_inclusive;
	GPtrArray *metrics; /* Those that either side has. */
	GPtrArray *locks;
	GPtrArray *notes;
} Difference;

/* It compares all metrics if @only is NULL. The summaries must outlast it. */
Difference *difference_new(const Summary *before, const Summary *after, const Metric *only,
			   bool by_inclusive);
void difference_free(Difference *difference);

/* That of the metric's total if it changed, and else the worst among its rows. */
ChangeKind difference_verdict(const Difference *difference, const MetricDifference *part);

/* Fails unless the stacks of both sides can be matched and measure the same thing. */
bool difference_check_stacks(const Summary *before, const Summary *after, const Metric *metric,
			     GError **error);

static inline uint64_t change_size(const Change *change)
{
	uint64_t before = change->sides[BEFORE].value;
	uint64_t after = change->sides[AFTER].value;

	return MAX(before, after) - MIN(before, after);
}

/* The one that a reader most needs to know of. */
static inline ChangeKind change_worst(ChangeKind a, ChangeKind b)
{
	static const int ranks[] = { [CHANGE_SAME] = 0,
				     [CHANGE_NOISE] = 1,
				     [CHANGE_BETTER] = 2,
				     [CHANGE_INCOMPARABLE] = 3,
				     [CHANGE_WORSE] = 4 };

	return ranks[a] > ranks[b] ? a : b;
}

/* difference-output.c */

void difference_print(const Difference *difference, const TextOptions *style, FILE *stream);
void difference_print_json(const Difference *difference, unsigned top, FILE *stream);

/* "outer;...;inner BEFORE AFTER", from which flamegraph.pl draws a differential graph. */
void difference_print_folded(const Difference *difference, const Metric *metric, FILE *stream);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Difference, difference_free)
