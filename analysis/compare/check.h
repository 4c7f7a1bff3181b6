/*
 * Checks a trace against a limit.
 *
 * A trace gives a range for each figure, from what it proves up to what it cannot rule out. A limit
 * passes or is breached only if the whole range lies on one side of it.
 */
#pragma once

#include "analysis/compare/summary.h"
#include "analysis/profile/scope.h"
#include "analysis/writer/text-writer.h"

typedef enum {
	LIMIT_MAX,
	LIMIT_GROWTH,
	LIMIT_GROWTH_PERCENT,
	LIMIT_DEADLOCKS,
	LIMIT_INVERSIONS,
} LimitKind;

typedef struct {
	LimitKind kind;
	const Metric *metric;
	uint64_t amount;
	double percent;
} Limit;

/* The outcome of several limits is the greatest of their outcomes. */
typedef enum {
	OUTCOME_PASS,
	OUTCOME_UNKNOWN,
	OUTCOME_BREACH,
} Outcome;

/* A stack that counts towards a limit. */
typedef struct {
	const Stack *stack;
	uint64_t value;
	uint64_t baseline; /* Its share of the baseline's stacks with the same functions. */
	bool certain;      /* If false, it may lie outside the function of --under. */
} CountedStack;

typedef struct {
	Limit limit;
	Outcome outcome;
	bool measured; /* If false, @value and @margin mean nothing. */
	bool is_estimate;
	uint64_t value;
	uint64_t margin;
	bool has_allowed; /* It is false if the baseline cannot be compared. */
	uint64_t allowed;
	uint64_t baseline;
	bool baseline_is_estimate;
	GPtrArray *reasons; /* Why the outcome is unknown, or a remark on a pass. */
	GPtrArray *stacks;  /* The certain ones first, then by size. It is empty for a pass. */
} CheckResult;

typedef struct {
	const Profile *profile;
	const Profile *unfiltered; /* All threads and times, for deadlocks and inversions. */
	Scope *scope;              /* This and the members below may be NULL. */
	const Summary *baseline;
	const GPtrArray *filter_problems; /* Reasons why no limit on a metric can pass. */
	const GPtrArray *parts;           /* A profile of each trace alone, if there are several. */
} CheckInput;

static inline bool limit_is_on_metric(const Limit *limit)
{
	return limit->kind != LIMIT_DEADLOCKS && limit->kind != LIMIT_INVERSIONS;
}

static inline bool limit_is_on_growth(const Limit *limit)
{
	return limit->kind == LIMIT_GROWTH || limit->kind == LIMIT_GROWTH_PERCENT;
}

CheckResult *check_limit(const CheckInput *input, const Limit *limit);
void check_result_free(CheckResult *result);

Outcome check_outcome(const GPtrArray *results);

/*
 * Gives each CountedStack its share of the baseline, and removes the certain ones that did not
 * grow. This is in growth.c.
 */
void growth_filter_stacks(GPtrArray *stacks, const Summary *baseline, const Metric *metric);

/* These are in sightings.c. */

/* Returns a remark for a limit that passes if no stack at all shows the function, or else NULL. */
char *sightings_remark(const Scope *scope);

/* Whether the function hooks saw the function being called. */
bool sightings_in_calls(const Scope *scope);

/* These are in check-output.c. */

void check_print(const GPtrArray *results, const CheckInput *input, const TextOptions *options,
		 FILE *stream);
void check_print_json(const GPtrArray *results, const CheckInput *input, unsigned top,
		      FILE *stream);
