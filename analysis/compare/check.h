/*
 * Holds a trace to a limit. What the trace shows is a range: from what it proves, up to what it
 * cannot rule out. A limit is kept or breached only if the whole range lies on one side of it.
 */
#pragma once

#include "analysis/compare/scope.h"
#include "analysis/compare/summary.h"
#include "analysis/export/export.h"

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

/* Of several, the last in this order prevails. */
typedef enum {
	OUTCOME_PASS,
	OUTCOME_UNKNOWN,
	OUTCOME_BREACH,
} Outcome;

typedef struct {
	const Stack *stack;
	uint64_t value;
	uint64_t baseline; /* For the stacks with the same functions. */
	bool certain;      /* If not, it may lie outside the function. */
} Offender;

typedef struct {
	Limit limit;
	Outcome outcome;
	bool measured;
	bool is_estimate;
	uint64_t value;
	uint64_t margin;
	bool has_allowed; /* A baseline may lack the metric. */
	uint64_t allowed;
	uint64_t baseline;
	bool baseline_is_estimate;
	GPtrArray *reasons;   /* Why there is no telling, or a remark on a pass. */
	GPtrArray *offenders; /* The certain and the largest first. None if it passes. */
} CheckResult;

typedef struct {
	const Profile *profile;
	const Profile *whole; /* For deadlocks and inversions: all threads, at all times. */
	Scope *scope;         /* Each of these may be NULL. */
	const Summary *baseline;
	const GPtrArray *doubts; /* Reasons for which no metric can pass. */
	const GPtrArray *parts;  /* A profile for each folder, if there are several. */
} CheckInput;

static inline bool limit_is_on_metric(const Limit *limit)
{
	return limit->kind != LIMIT_DEADLOCKS && limit->kind != LIMIT_INVERSIONS;
}

static inline bool limit_is_on_growth(const Limit *limit)
{
	return limit->kind == LIMIT_GROWTH || limit->kind == LIMIT_GROWTH_PERCENT;
}

CheckResult *check_limit(const CheckInput *evidence, const Limit *limit);
void check_result_free(CheckResult *ruling);

Outcome check_outcome(const GPtrArray *rulings);

/* rulings-output.c */

void check_print(const GPtrArray *rulings, const CheckInput *evidence, const TextOptions *style,
		 FILE *stream);
void check_print_json(const GPtrArray *rulings, const CheckInput *evidence, unsigned top,
		      FILE *stream);
