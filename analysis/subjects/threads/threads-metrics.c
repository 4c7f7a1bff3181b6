/* The metrics of the threads subject, which have the thread's state as their innermost frame. */
#include "analysis/subjects/threads/threads-state.h"

struct labelled {
	const Stack *stack;
	const char *name;
	const Stack *result;
};

static bool counts_state(const Metric *metric, ThreadState state)
{
	return metric->variant == STATES || metric->variant == state;
}

/* A running thread gets no label, as in any profile of CPU time. */
static const Stack *label_stack(const Profile *profile, const Stack *stack, ThreadState state,
				enum lock_kind kind)
{
	if (state == STATE_RUNNING)
		return stack;

	struct labelled key = { .stack = stack,
				.name = state == STATE_BLOCKED ? wait_kind_of(kind)->name
							       : thread_state_name(state) };
	struct labelled *entry =
		set_get(struct labelled, threads_profile(profile)->state->labelled, &key);

	if (!entry->result) {
		g_autofree char *label = g_strdup_printf("[%s]", key.name);

		entry->result = stacks_with_state(profile->stacks, stack, label);
	}
	return entry->result;
}

const Stack *threads_metric_stack(const Profile *profile, const Metric *metric, const Slice *slice)
{
	const Stack *stack = slice_own_stack(slice) ?: threads_profile(profile)->state->no_stack;

	return counts_state(metric, slice->state)
		       ? label_stack(profile, stack, slice->state, slice->kind)
		       : NULL;
}

/* A row's stack tells whether it lies under a function, but not whether it lies in a span. */
static bool is_outside_span(const Profile *profile, const StackTime *row)
{
	return profile->under_is_span && ((const struct row *)row)->under != UNDER_YES;
}

static void visit_rows(const Profile *profile, const Metric *metric, CostVisitor *visit, void *data)
{
	for_each_item(const StackTime *, row, threads_profile(profile)->state->rows) {
		if (row->time.value && counts_state(metric, row->state) &&
		    !is_outside_span(profile, row))
			visit(label_stack(profile, row->stack, row->state, row->kind), row->time,
			      data);
	}
}

static Accuracy accuracy(const Profile *profile, const Metric *metric)
{
	const ThreadsProfile *threads = threads_profile(profile);
	Accuracy result = { .coverage = COVERAGE_EXACT };

	if (!threads->has_all_waits)
		return (Accuracy){ .coverage = COVERAGE_NONE };
	for_each_item(const StackTime *, row, threads->state->rows) {
		if (is_outside_span(profile, row))
			continue;
		if (counts_state(metric, row->state) && row->time.variance >= 1)
			result.coverage = COVERAGE_SAMPLED;
		if (!counts_state(metric, row->state) && row->state == STATE_UNEXPLAINED)
			result.missed += row->time.value;
	}
	if (threads->split.lacks_cpu_samples && metric != &blocked_time_metric)
		result.why_too_low = "with no CPU samples, the time running or runnable under a "
				     "function is unknown; record with --cpu";
	if (threads->lacks_all_waits)
		result.why_too_low = "some processes were recorded without all of their waits";
	return result;
}

static HostTotal host_total(const Profile *profile, const Metric *metric, const Host *host)
{
	HostTotal total = { 0 };

	for_each_item(const StackTime *, row, threads_profile(profile)->stacks) {
		if (!host_has_process(host, row->pool->process))
			continue;
		total.value += counts_state(metric, row->state) ? row->time.value : 0;
		total.is_unknown |=
			!((const ThreadTime *)row->pool->threads->pdata[0])->life->has_all_waits;
	}
	return total;
}

#define COMMON_MEMBERS                                                                           \
	.unit = UNIT_NS, .how_to_record = "record with --waits=on", .subject = &threads_subject, \
	.narrows_host_total = true, .is_mostly_idle = true, .accuracy = accuracy,                \
	.visit = visit_rows, .host_total = host_total

const Metric blocked_time_metric = {
	.name = "blocked-time",
	.meaning = "time off the CPU and not runnable, by stack and kind",
	COMMON_MEMBERS,
	.variant = STATE_BLOCKED,
	.repeats_stacks = true,
	.page = { .title = "Blocked", .subtitle = "time, by stack and kind", .colour = "blocked" },
};

const Metric runnable_time_metric = {
	.name = "runnable-time",
	.meaning = "time spent waiting for a CPU",
	COMMON_MEMBERS,
	.variant = STATE_RUNNABLE,
	.repeats_stacks = true,
	.page = { .title = "Runnable", .subtitle = "time without a CPU", .colour = "runnable" },
};

const Metric wall_time_metric = {
	.name = "wall-time",
	.meaning = "all of every thread's time",
	COMMON_MEMBERS,
	.variant = STATES,
	.stacks = STACKS_SAMPLED,
	.page = { .title = "Wall", .subtitle = "time, on and off the CPU", .colour = "wall" },
};
