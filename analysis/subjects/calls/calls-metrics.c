/* The metrics of the calls subject: the time in instrumented functions, and their calls. */
#include "analysis/subjects/calls/calls-profile.h"
#include "analysis/subjects/cpu/cpu-profile.h"

/* Longer paths keep their innermost frames. */
#define METRIC_DEPTH_MAX 1024

/* The tick of a kernel that has 100 of them a second. */
#define SLOWEST_TICK_NS 10000000

static Accuracy time_accuracy(const Profile *profile, G_GNUC_UNUSED const Metric *metric)
{
	const CpuProfile *cpu = cpu_profile(profile);

	if (!calls_profile(profile)->sources[CALLS_FROM_TICK])
		return (Accuracy){ .coverage = COVERAGE_EXACT };
	return (Accuracy){ .coverage = COVERAGE_SAMPLED,
			   .tick_ns = MAX(SLOWEST_TICK_NS, cpu ? cpu->period_ns : 0) };
}

/* Calls that were left out are not counted, so a zero then proves nothing. */
static Accuracy count_accuracy(const Profile *profile, G_GNUC_UNUSED const Metric *metric)
{
	const CallsProfile *calls = calls_profile(profile);
	bool lacks_calls = calls_window_is_approximate(profile) || calls->depth_limit ||
			   calls->shortest_ns || calls->filters->len;

	return (Accuracy){ .coverage = lacks_calls ? COVERAGE_SAMPLED : COVERAGE_EXACT };
}

static Accuracy untimed_accuracy(G_GNUC_UNUSED const Profile *profile,
				 G_GNUC_UNUSED const Metric *metric)
{
	return (Accuracy){ .coverage = COVERAGE_EXACT };
}

/* Each frame is the line that calls the next. The innermost is its function's first line. */
static void fill_stack(Stack *stack, const CallNode *node)
{
	const Frame *line = NULL;

	for (stack->depth = 0; node && stack->depth < METRIC_DEPTH_MAX; node = node->parent) {
		stack->frames[stack->depth++] = line ? line : node->call.function->frame;
		line = node->call.is_direct ? node->call.site : NULL;
	}
	stack->truncated = node != NULL;
}

static void visit_nodes(const Profile *profile, const Metric *metric, CostVisitor *visit,
			void *data)
{
	uint64_t tick_ns = metric->accuracy(profile, metric).tick_ns;
	Stack *stack = g_malloc(sizeof *stack + METRIC_DEPTH_MAX * sizeof(void *));

	for_each_item(const CallNode *, node, calls_profile(profile)->graph->tree->nodes) {
		uint64_t value = metric == &call_time_metric    ? node->self.ns
				 : metric == &call_count_metric ? node->calls
								: node->untimed_calls;

		if (value) {
			fill_stack(stack, node);
			visit(stack, estimate_from_ticks(value, tick_ns), data);
		}
	}
	g_free(stack);
}

static HostTotal host_total(const Profile *profile, const Metric *metric, const Host *host)
{
	HostTotal total = { 0 };

	for_each_item(const CallThread *, thread, calls_profile(profile)->graph->threads) {
		if (host_has_process(host, thread->process))
			total.value += metric->unit == UNIT_NS ? thread->total_ns : thread->calls;
	}
	return total;
}

#define CALLS_METRIC                                                                           \
	.how_to_record = "build with -finstrument-functions, or record with --trace=FUNCTION", \
	.subject = &calls_subject, .stacks = STACKS_INSTRUMENTED, .visit = visit_nodes,        \
	.host_total = host_total

static const Metric untimed_calls_metric = {
	.name = "untimed-calls",
	.unit = UNIT_COUNT,
	.meaning = "calls that were counted only",
	CALLS_METRIC,
	.accuracy = untimed_accuracy,
};

const Metric call_time_metric = {
	.name = "call-time",
	.unit = UNIT_NS,
	.meaning = "time in instrumented functions",
	CALLS_METRIC,
	.preference = 4,
	.untimed = &untimed_calls_metric,
	.repeats_stacks = true,
	.page = { .title = "Call time",
		  .subtitle = "in instrumented functions",
		  .colour = "calls" },
	.accuracy = time_accuracy,
};

const Metric call_count_metric = {
	.name = "call-count",
	.unit = UNIT_COUNT,
	.meaning = "calls of instrumented functions",
	CALLS_METRIC,
	.page = { .title = "Calls", .subtitle = "of instrumented functions", .colour = "calls" },
	.accuracy = count_accuracy,
};
