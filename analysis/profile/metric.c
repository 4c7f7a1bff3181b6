#include "analysis/profile/metric.h"

static Accuracy ask_subject(const Profile *profile, const Metric *metric)
{
	return profile_result(profile, metric->subject) ? metric->accuracy(profile, metric)
							: (Accuracy){ .coverage = COVERAGE_NONE };
}

Coverage metric_coverage(const Profile *profile, const Metric *metric)
{
	return ask_subject(profile, metric).coverage;
}

Accuracy metric_accuracy(const Profile *profile, const Metric *metric)
{
	Accuracy accuracy = ask_subject(profile, metric);

	accuracy.total = metric_total(profile, metric);
	return accuracy;
}

void metric_visit(const Profile *profile, const Metric *metric, CostVisitor *visit, void *data)
{
	if (metric_coverage(profile, metric) != COVERAGE_NONE)
		metric->visit(profile, metric, visit, data);
}

static void add_to_total(G_GNUC_UNUSED const Stack *stack, Estimate cost, void *total)
{
	*(uint64_t *)total += cost.value;
}

uint64_t metric_total(const Profile *profile, const Metric *metric)
{
	uint64_t total = 0;

	metric_visit(profile, metric, add_to_total, &total);
	return total;
}

HostTotal metric_host_total(const Profile *profile, const Metric *metric, const Host *host)
{
	return profile_result(profile, metric->subject) ? metric->host_total(profile, metric, host)
							: (HostTotal){ 0 };
}

size_t metric_own_frame(const Metric *metric, const Stack *stack)
{
	/* The user chose which functions to instrument, so none of them is folded away. */
	if (metric->stacks == STACKS_INSTRUMENTED)
		return 0;
	return metric->stacks == STACKS_SAMPLED ? stack_first_running(stack)
						: stack_first_own(stack);
}

struct own_visit {
	Stacks *stacks;
	const Metric *metric;
	CostVisitor *visit;
	void *data;
};

static void visit_from_own_frame(const Stack *stack, Estimate cost, void *data)
{
	const struct own_visit *own = data;
	size_t first = metric_own_frame(own->metric, stack);

	own->visit(first ? stacks_from(own->stacks, stack, first) : stack, cost, own->data);
}

void metric_visit_own(const Profile *profile, const Metric *metric, bool all_frames,
		      CostVisitor *visit, void *data)
{
	if (all_frames)
		metric_visit(profile, metric, visit, data);
	else
		metric_visit(profile, metric, visit_from_own_frame,
			     &(struct own_visit){ profile->stacks, metric, visit, data });
}
