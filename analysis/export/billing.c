#include "analysis/export/billing.h"

struct billing {
	Stacks *stacks;
	Metric metric;
	CostVisitor *visit;
	void *data;
};

size_t billing_frame(const Stack *stack, Metric metric)
{
	/* The function hooks report what was instrumented, and that was the user's choice. */
	if (metric == METRIC_CALL_TIME || metric == METRIC_CALL_COUNT)
		return 0;
	return metric == METRIC_CPU ? stack_first_running(stack) : stack_first_own(stack);
}

static void visit_billed(const Stack *stack, uint64_t value, void *data)
{
	const struct billing *billing = data;
	size_t first = billing_frame(stack, billing->metric);

	billing->visit(first ? stacks_from(billing->stacks, stack, first) : stack, value,
		       billing->data);
}

void billing_visit(const Profile *profile, Metric metric, bool all_frames, CostVisitor *visit,
		   void *data)
{
	if (all_frames)
		metric_visit(profile, metric, visit, data);
	else
		metric_visit(profile, metric, visit_billed,
			     &(struct billing){ profile->stacks, metric, visit, data });
}
