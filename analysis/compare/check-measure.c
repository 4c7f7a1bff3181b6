/* Finds the range in which a trace's figure lies, and the stacks that it comes from. */
#include "analysis/compare/check-range.h"
#include "analysis/subjects/heap/heap-profile.h"
#include "analysis/subjects/locks/internal-locks.h"
#include "analysis/subjects/locks/lock-profile.h"
#include "analysis/subjects/threads/threads-profile.h"

/* The state of adding up the stacks of one limit. */
struct measurement {
	const CheckInput *input;
	CheckResult *result;
	Estimate by_relation[RELATIONS];
	GHashTable *stacks; /* The result's CountedStacks, keyed by stack. */
};

static void measure_stack(const Stack *stack, Estimate estimate, void *data)
{
	struct measurement *measurement = data;
	const Limit *limit = &measurement->result->limit;
	Scope *scope = limit->metric->applies_under ? NULL : measurement->input->scope;
	Relation relation =
		scope ? scope_classify(scope, stack, limit->metric->stacks) : RELATION_UNDER;

	/* A baseline has only names, so it cannot count the stacks that came by a tail call. */
	if (relation == RELATION_JUMPED && limit_is_on_growth(limit))
		relation = RELATION_TAIL_CALL;
	if (relation == RELATION_JUMPED)
		relation = RELATION_UNDER;
	if (relation == RELATION_OUTSIDE)
		return;
	stack = stacks_copy(measurement->input->profile->stacks, stack);

	CountedStack *counted = g_hash_table_lookup(measurement->stacks, stack);

	if (!counted) {
		counted = g_memdup2(&(CountedStack){ stack, 0, 0, relation == RELATION_UNDER },
				    sizeof *counted);
		g_hash_table_insert(measurement->stacks, (void *)stack, counted);
		g_ptr_array_add(measurement->result->stacks, counted);
	}
	counted->value += estimate.value;
	estimate_add(&measurement->by_relation[relation], estimate);
}

static uint64_t excess_of(const CountedStack *counted)
{
	return counted->value - counted->baseline;
}

static int compare_stacks(const void *first, const void *second)
{
	const CountedStack *a = *(const CountedStack *const *)first;
	const CountedStack *b = *(const CountedStack *const *)second;

	if (a->certain != b->certain)
		return b->certain - a->certain;
	return (excess_of(a) < excess_of(b)) - (excess_of(a) > excess_of(b));
}

Range range_of(const Accuracy *accuracy, Estimate certain, Estimate uncertain)
{
	uint64_t margin = uncertainty_margin(accuracy, certain);

	estimate_add(&uncertain, certain);
	/* However wide the margin is, a sample proves that the value is at least 1. */
	return (Range){ certain.value > margin ? certain.value - margin : certain.value > 0,
			uncertain.value + uncertainty_margin(accuracy, uncertain) };
}

void check_explain_absence(CheckResult *result, const Scope *scope)
{
	add_reason(result, "%s%s", scope->not_found,
		   scope->is_absent ? " If it is in a library that no stack passed through, name "
				      "that with --library"
				    : "");
}

struct untimed_search {
	Scope *scope;
	bool is_found;
};

/* An untimed call inside the function does no harm, since its time stays under the function. */
static void search_untimed(const Stack *stack, G_GNUC_UNUSED Estimate calls, void *data)
{
	struct untimed_search *search = data;
	Scope *scope = search->scope;

	if (search->is_found ||
	    scope_classify(scope, stack, STACKS_INSTRUMENTED) == RELATION_OUTSIDE)
		return;
	search->is_found = stack->depth < 2 ||
			   !scope_is_in_stack(scope, stacks_from(scope->profile->stacks, stack, 1));
}

static void list_untimed(CheckResult *result, const CheckInput *input)
{
	struct untimed_search search = { input->scope, false };

	if (!input->scope || !result->limit.metric->untimed)
		return;
	metric_visit_all(input->profile, result->limit.metric->untimed, search_untimed, &search);
	if (search.is_found)
		g_ptr_array_add(result->reasons,
				uncertainty_describe_untimed(input->scope->function));
}

static void list_gaps(CheckResult *result, const CheckInput *input, const Accuracy *accuracy)
{
	const Metric *metric = result->limit.metric;

	uncertainty_list_gaps(input->profile, metric, result->reasons);
	/* Samples that are taken by size can miss any number of small blocks. */
	if (accuracy->interval)
		add_reason(result, "%s was sampled, which proves no limit; %s", metric->name,
			   metric->how_to_record);
	for (unsigned i = 0; input->filter_problems && i < input->filter_problems->len; i++)
		add_reason(result, "%s", (const char *)input->filter_problems->pdata[i]);
	for (unsigned i = 0; input->parts && i < input->parts->len; i++) {
		if (metric_coverage(input->parts->pdata[i], metric) == COVERAGE_NONE)
			add_reason(result, "trace %u has no %s; %s", i + 1, metric->name,
				   metric->how_to_record);
	}
	list_untimed(result, input);
	if (!input->scope || result->value)
		return;
	if (input->scope->not_found)
		check_explain_absence(result, input->scope);
	else if (metric->stacks == STACKS_INSTRUMENTED && !sightings_in_calls(input->scope))
		add_reason(result, "%s was never called, or was not instrumented; %s",
			   input->scope->function, metric->how_to_record);
}

/* A function's share of the peak is known only for the process with the highest peak. */
static void widen_for_peak(CheckResult *result, const HeapProfile *heap, Range *range)
{
	if (estimate_error(heap->totals[HEAP_PEAK_BYTES]))
		range->low = 0;
	if (heap->processes->len < 2)
		return;

	const HeapProcess *second = heap->processes->pdata[1];

	if (second->figures[HEAP_PEAK_BYTES].value <= range->high)
		return;
	range->high = second->figures[HEAP_PEAK_BYTES].value;
	add_reason(result, "only the process with the highest peak has its stacks at the peak; "
			   "choose each process in turn with --pid");
}

bool limit_forbids_blocking(const Limit *limit)
{
	return limit->metric == &blocked_time_metric && limit->kind == LIMIT_MAX && !limit->amount;
}

/*
 * The locks inside libraries are in no figure, and the number of their waits is unknown. A baseline
 * lacks them too, so they do not affect a limit on growth.
 */
static void widen_for_internal_locks(CheckResult *result, const Profile *profile, Range *range)
{
	const Metric *metric = result->limit.metric;
	bool is_count = metric == &lock_wait_count_metric;

	if (result->limit.kind != LIMIT_MAX || !(is_count || metric == &lock_wait_metric))
		return;

	uint64_t ns = internal_locks_wait_ns(profile);
	g_autofree char *time = format_duration(ns);

	if (!ns)
		return;
	range->high += is_count ? UNBOUNDED - range->high : MIN(ns, UNBOUNDED - range->high);
	add_reason(
		result,
		"threads also waited ~%s for locks inside libraries; 'weft report locks' says where",
		time);
}

/* The summed waits that may lie on either side of the selection's edge may count or not. */
static void widen_for_sums(CheckResult *result, const Profile *profile, Range *range)
{
	uint64_t amount = uncertainty_of_sums(profile, result->limit.metric);
	g_autofree char *doubt = lock_sums_describe_doubt(profile);

	if (!amount)
		return;
	range->low -= MIN(amount, range->low);
	range->high += MIN(amount, UNBOUNDED - range->high);
	add_reason(result, "%s", doubt);
}

Range check_measure(CheckResult *result, const CheckInput *input, const Accuracy *accuracy)
{
	g_autoptr(GHashTable) stacks = g_hash_table_new(NULL, NULL);
	struct measurement measurement = { input, result, .stacks = stacks };
	const Metric *metric = result->limit.metric;
	Estimate uncertain = { 0 };

	metric_visit_all(input->profile, metric, measure_stack, &measurement);
	result->has_baseline_stacks =
		limit_is_on_growth(&result->limit) && !input->baseline->has_only_totals;
	if (result->has_baseline_stacks)
		growth_filter_stacks(result->stacks, input->baseline, metric);
	g_ptr_array_sort(result->stacks, compare_stacks);
	for (Relation relation = RELATION_TRUNCATED; relation < RELATIONS; relation++)
		estimate_add(&uncertain, measurement.by_relation[relation]);
	result->measured = true;
	result->is_estimate = accuracy->coverage == COVERAGE_SAMPLED;
	result->value = measurement.by_relation[RELATION_UNDER].value;
	result->margin = uncertainty_margin(accuracy, measurement.by_relation[RELATION_UNDER]);
	list_gaps(result, input, accuracy);

	Range range = range_of(accuracy, measurement.by_relation[RELATION_UNDER], uncertain);

	if (limit_forbids_blocking(&result->limit))
		threads_list_unrecorded_blocks(input->profile, result->reasons);
	else
		range.high += MIN(accuracy->missed, UNBOUNDED - range.high);
	if (result->reasons->len)
		range.high = UNBOUNDED;
	widen_for_internal_locks(result, input->profile, &range);
	if (!input->scope)
		range.low = MAX(range.low, accuracy->proven);
	else if (metric == &peak_bytes_metric)
		widen_for_peak(result, heap_profile(input->profile), &range);
	widen_for_sums(result, input->profile, &range);
	if (accuracy->why_too_high) {
		add_reason(result, "%s", accuracy->why_too_high);
		range.low = 0;
	}
	for (Relation relation = RELATION_TRUNCATED; input->scope && relation < RELATIONS;
	     relation++) {
		if (measurement.by_relation[relation].value)
			add_reason(result, "%s: %s", input->scope->function,
				   scope_explain(input->scope, relation));
	}
	return range;
}
