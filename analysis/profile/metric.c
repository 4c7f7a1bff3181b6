#include "analysis/profile/metric.h"

#include "analysis/profile/scope.h"

static Accuracy ask_subject(const Profile *profile, const Metric *metric)
{
	return profile_result(profile, metric->subject) ? metric->accuracy(profile, metric)
							: (Accuracy){ .coverage = COVERAGE_NONE };
}

Coverage metric_coverage(const Profile *profile, const Metric *metric)
{
	return ask_subject(profile, metric).coverage;
}

void metric_visit_all(const Profile *profile, const Metric *metric, CostVisitor *visit, void *data)
{
	if (metric_coverage(profile, metric) != COVERAGE_NONE)
		metric->visit(profile, metric, visit, data);
}

struct scoped_visit {
	Scope *scope;
	const Metric *metric;
	CostVisitor *visit;
	void *data;
};

static void visit_if_under(const Stack *stack, Estimate cost, void *data)
{
	const struct scoped_visit *scoped = data;

	if (relation_is_under(scope_classify(scoped->scope, stack, scoped->metric->stacks)))
		scoped->visit(stack, cost, scoped->data);
}

void metric_visit(const Profile *profile, const Metric *metric, CostVisitor *visit, void *data)
{
	if (profile->under && !metric->applies_under)
		metric_visit_all(profile, metric, visit_if_under,
				 &(struct scoped_visit){ profile->under, metric, visit, data });
	else
		metric_visit_all(profile, metric, visit, data);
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

Accuracy metric_accuracy(const Profile *profile, const Metric *metric)
{
	Accuracy accuracy = ask_subject(profile, metric);

	metric_visit_all(profile, metric, add_to_total, &accuracy.total);
	accuracy.is_part = profile->under_is_span;
	return accuracy;
}

HostTotal metric_host_total(const Profile *profile, const Metric *metric, const Host *host)
{
	if (!profile_result(profile, metric->subject))
		return (HostTotal){ 0 };
	if (profile->under && !profile->under_is_span && !metric->applies_under &&
	    !metric->narrows_host_total)
		return (HostTotal){ metric_total(profile, metric), profile->hosts->len > 1 };
	return metric->host_total(profile, metric, host);
}

size_t metric_own_frame(const Metric *metric, const Stack *stack)
{
	/* The user chose which functions to instrument, so none of them is folded away. */
	if (metric->stacks == STACKS_INSTRUMENTED)
		return 0;
	if (stack->frames[0]->is_state)
		return MAX(stack_first_own(stack), 1);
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
	const Stack *shown = first ? stacks_from(own->stacks, stack, first) : stack;

	if (first && stack->frames[0]->is_state)
		shown = stacks_with_state(own->stacks, shown, stack->frames[0]->place.function);
	own->visit(shown, cost, own->data);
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
