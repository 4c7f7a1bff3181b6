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
	uint64_t amount; /* For a percentage it is the floor: this much growth is always allowed. */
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
	uint64_t baseline; /* With several @runs, it is their mean. */
	unsigned runs;     /* It is 0 unless the baseline has several. */
	uint64_t spread;   /* What is allowed on top, since those runs differ. */
	bool baseline_is_estimate;
	bool has_baseline_stacks;
	GPtrArray *reasons; /* Why the outcome is unknown, or a remark on a pass. */
	GPtrArray *stacks;  /* The certain ones first, then by size. It is empty for a pass. */
} CheckResult;

typedef struct {
	const Profile *profile;
	const Profile *unfiltered;        /* All threads and times, for deadlocks and inversions. */
	Scope *scope;                     /* This and the members below may be NULL. */
	const Summary *baseline;          /* With a limit on growth, NULL means a new executable. */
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

/* Returns the growth that the limit allows over a baseline of @base. */
static inline uint64_t limit_growth(const Limit *limit, uint64_t base)
{
	double share =
		limit->kind == LIMIT_GROWTH_PERCENT ? (double)base * limit->percent / 100 : 0;

	return MAX(limit->amount, (uint64_t)MIN(share, 0x1p62));
}

CheckResult *check_limit(const CheckInput *input, const Limit *limit);
void check_result_free(CheckResult *result);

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

/* Writes results as they come, as text or as JSON. A zeroed member is ready for use. */
typedef struct {
	TextWriter out;
	bool is_json;
	bool hides_passes; /* The text only counts the limits that an executable kept. */
	Outcome outcome;   /* That of all results so far. */
	unsigned executables;
	unsigned hidden;
	bool has_deadlocks;
	bool has_inversions;
	struct json_object *limits;
} CheckOutput;

/* Nothing of @input is needed after this call. */
void check_output_add(CheckOutput *output, const GPtrArray *results, const CheckInput *input);

/* @input is that of the whole trace. */
void check_output_finish(CheckOutput *output, const CheckInput *input);
