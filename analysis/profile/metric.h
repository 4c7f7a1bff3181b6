/* What can be counted by stack. Exports, annotations, diffs and checks treat them all alike. */
#pragma once

#include "analysis/profile/stack.h"

typedef struct Profile Profile;

typedef enum {
	METRIC_LOCK_WAIT,
	METRIC_LOCK_BLAME,
	METRIC_ALLOC_COUNT,
	METRIC_ALLOC_BYTES,
	METRIC_PEAK_BYTES,
	METRIC_LIVE_BYTES,
	METRIC_CALL_TIME,
	METRIC_CALL_COUNT,
	METRIC_CPU,
	METRICS
} Metric;

typedef enum {
	UNIT_NS,
	UNIT_BYTES,
	UNIT_COUNT
} Unit;

/* How the values came about. Whether the trace lost any is for profile_is_complete() to say. */
typedef enum {
	COVERAGE_NONE,    /* Not recorded. */
	COVERAGE_SAMPLED, /* Estimates: a zero proves nothing. */
	COVERAGE_EXACT,
} Coverage;

typedef struct {
	const char *name;
	Unit unit;
	const char *meaning;
	const char *how_to_record; /* Exactly, if that is possible. */
} MetricInfo;

const MetricInfo *metric_info(Metric metric);

/* NULL-terminated, in the order of the enumeration. */
const char *const *metric_names(void);

/* @value is the innermost frame's own. Frames last as long as the profile; @stack may not. */
typedef void CostVisitor(const Stack *stack, uint64_t value, void *data);

/* One stack may come several times. The values add up to the report's total. */
void metric_visit(const Profile *profile, Metric metric, CostVisitor *visit, void *data);

uint64_t metric_total(const Profile *profile, Metric metric);
