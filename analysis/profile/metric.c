#include "analysis/profile/subject.h"

#define RECORD_LOCKS "record with --locks=contended"
#define RECORD_HEAP "record with --heap=exact"
#define RECORD_CALLS "build with -finstrument-functions, and record with --calls=profile"

static const struct {
	MetricInfo info;
	const Subject *subject;
} metrics[METRICS] = {
	[METRIC_LOCK_WAIT] = { { "lock-wait", UNIT_NS,
				 "time waited for locks, by the waiter's stack", RECORD_LOCKS },
			       &lock_subject },
	[METRIC_LOCK_BLAME] = { { "lock-blame", UNIT_NS, "the same time, by the holder's stack",
				  RECORD_LOCKS },
				&lock_subject },
	[METRIC_ALLOC_COUNT] = { { "alloc-count", UNIT_COUNT, "allocations", RECORD_HEAP },
				 &heap_subject },
	[METRIC_ALLOC_BYTES] = { { "alloc-bytes", UNIT_BYTES, "bytes allocated", RECORD_HEAP },
				 &heap_subject },
	[METRIC_PEAK_BYTES] = { { "peak-bytes", UNIT_BYTES, "bytes live at the heap's peak",
				  RECORD_HEAP },
				&heap_subject },
	[METRIC_LIVE_BYTES] = { { "live-bytes", UNIT_BYTES, "bytes live at exit", RECORD_HEAP },
				&heap_subject },
	[METRIC_CALL_TIME] = { { "call-time", UNIT_NS, "time in instrumented functions",
				 RECORD_CALLS },
			       &calls_subject },
	[METRIC_CALL_COUNT] = { { "call-count", UNIT_COUNT, "calls of instrumented functions",
				  RECORD_CALLS },
				&calls_subject },
	[METRIC_CPU] = { { "cpu", UNIT_NS, "sampled CPU time", "record with --cpu" },
			 &cpu_subject },
};

const MetricInfo *metric_info(Metric metric)
{
	return &metrics[metric].info;
}

const char *const *metric_names(void)
{
	static const char *names[METRICS + 1];

	for (Metric metric = 0; metric < METRICS; metric++)
		names[metric] = metrics[metric].info.name;
	return names;
}

void metric_visit(const Profile *profile, Metric metric, CostVisitor *visit, void *data)
{
	if (profile->coverage[metric] != COVERAGE_NONE)
		metrics[metric].subject->visit_costs(profile, metric, visit, data);
}

static void add(const Stack *stack, uint64_t value, void *total)
{
	(void)stack;
	*(uint64_t *)total += value;
}

uint64_t metric_total(const Profile *profile, Metric metric)
{
	uint64_t total = 0;

	metric_visit(profile, metric, add, &total);
	return total;
}
