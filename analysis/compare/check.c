#include "analysis/compare/check.h"

#include "analysis/subjects/heap/heap-profile.h"
#include "analysis/subjects/locks/internal-locks.h"
#include "analysis/subjects/locks/lock-profile.h"
#include "analysis/subjects/threads/threads-profile.h"

#define UNBOUNDED UINT64_MAX

typedef struct {
	uint64_t low;
	uint64_t high;
} Range;

/* The state of adding up the stacks of one limit. */
struct measurement {
	const CheckInput *input;
	CheckResult *result;
	Estimate by_relation[RELATIONS];
	GHashTable *stacks; /* The result's CountedStacks, keyed by stack. */
};

#define add_reason(result, ...) g_ptr_array_add((result)->reasons, g_strdup_printf(__VA_ARGS__))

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

static Range range_of(const Accuracy *accuracy, Estimate certain, Estimate uncertain)
{
	uint64_t margin = uncertainty_margin(accuracy, certain);

	estimate_add(&uncertain, certain);
	/* However wide the margin is, a sample proves that the value is at least 1. */
	return (Range){ certain.value > margin ? certain.value - margin : certain.value > 0,
			uncertain.value + uncertainty_margin(accuracy, uncertain) };
}

static void explain_absence(CheckResult *result, const Scope *scope)
{
	add_reason(result, "%s%s", scope->not_found,
		   scope->is_absent ? " If it is in a library that no stack passed through, name "
				      "that with --library"
				    : "");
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
	if (!input->scope || result->value)
		return;
	if (input->scope->not_found)
		explain_absence(result, input->scope);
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

/* Samples cannot prove such a limit, but the kernel's count of switches can. */
static bool forbids_blocking(const Limit *limit)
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

/* Returns the range of the figure, and adds the reasons why it is not a single value. */
static Range measure(CheckResult *result, const CheckInput *input, const Accuracy *accuracy)
{
	g_autoptr(GHashTable) stacks = g_hash_table_new(NULL, NULL);
	struct measurement measurement = { input, result, .stacks = stacks };
	const Metric *metric = result->limit.metric;
	Estimate uncertain = { 0 };

	metric_visit_all(input->profile, metric, measure_stack, &measurement);
	if (limit_is_on_growth(&result->limit))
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

	if (forbids_blocking(&result->limit))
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

static Range measure_baseline(CheckResult *result, const CheckInput *input)
{
	const Summary *baseline = input->baseline;
	const MetricSummary *part = summary_metric(baseline, result->limit.metric);
	Estimate certain = { 0 }, uncertain = { 0 };
	GHashTableIter iterator;
	const StackCost *cost;
	const char *line;

	g_hash_table_iter_init(&iterator, part->stacks);
	while (g_hash_table_iter_next(&iterator, (void **)&line, (void **)&cost)) {
		if (!input->scope || input->scope->is_span ||
		    summary_line_has(line, input->scope->function))
			estimate_add(&certain, cost->estimate);
		else if (baseline->lost_binary || g_str_has_prefix(line, LABEL_TRUNCATED ";") ||
			 g_str_has_prefix(line, LABEL_NO_STACK) ||
			 g_str_has_prefix(line, LABEL_NOT_SAMPLED) ||
			 g_str_equal(line, LABEL_UNKNOWN))
			estimate_add(&uncertain, cost->estimate);
	}
	result->baseline = certain.value;
	if (uncertain.value && baseline->lost_binary)
		add_reason(result,
			   "the baseline lacks names, for %s is gone or was rebuilt; keep a "
			   "baseline with 'weft diff --save=FILE' before rebuilding",
			   baseline->lost_binary);
	else if (uncertain.value)
		add_reason(result, "some of the baseline's stacks are cut short or missing");

	Range range = range_of(&part->accuracy, certain, uncertain);

	range.high += part->accuracy.missed;
	return range;
}

static uint64_t add_growth(const Limit *limit, uint64_t base)
{
	if (limit->kind == LIMIT_GROWTH)
		return base + limit->amount;
	return base + (uint64_t)MIN((double)base * limit->percent / 100, 0x1p62);
}

/*
 * Whether a sampled baseline still has an upper bound. A sum has one if it comes from more than a
 * few samples. The margin of a whole peak allows for what no sample caught, but one function may
 * have had any share of that.
 */
static bool is_bounded_by_samples(const CheckResult *result, const CheckInput *input, Range base)
{
	if (result->limit.metric == &peak_bytes_metric)
		return !input->scope && base.low > 0;
	return base.low > 1;
}

/* Returns the range of the amount that the baseline and the growth allow. */
static Range allowed_range(CheckResult *result, const CheckInput *input, const Accuracy *accuracy)
{
	const Metric *metric = result->limit.metric;
	const MetricSummary *part = summary_metric(input->baseline, metric);

	if (part->accuracy.coverage == COVERAGE_NONE) {
		add_reason(result, "the baseline has no %s; %s", metric->name,
			   metric->how_to_record);
		return (Range){ 0, UNBOUNDED };
	}
	if (!part->accuracy.tick_ns != !accuracy->tick_ns) {
		add_reason(result, "one trace has CPU time and the other elapsed time; record "
				   "both with the same --calls");
		return (Range){ 0, UNBOUNDED };
	}

	Range base = measure_baseline(result, input);
	Range allowed = { add_growth(&result->limit, base.low),
			  add_growth(&result->limit, base.high) };

	result->has_allowed = true;
	result->baseline_is_estimate = part->accuracy.coverage == COVERAGE_SAMPLED;
	result->allowed = add_growth(&result->limit, result->baseline);
	for (unsigned i = 0; i < part->gaps->len; i++) {
		add_reason(result, "in the baseline, %s", (const char *)part->gaps->pdata[i]);
		allowed.high = UNBOUNDED;
	}
	if (part->accuracy.interval) {
		add_reason(result, "the baseline's %s was sampled; %s", metric->name,
			   metric->how_to_record);
		if (!is_bounded_by_samples(result, input, base))
			allowed.high = UNBOUNDED;
	}
	return allowed;
}

static void explain_missed(CheckResult *result, const Accuracy *accuracy)
{
	g_autofree char *missed = format_duration(accuracy->missed);

	add_reason(result, "%s of the threads' time is unexplained; 'weft report threads' says why",
		   missed);
}

static Outcome check_metric(CheckResult *result, const CheckInput *input)
{
	const Limit *limit = &result->limit;
	const Metric *metric = limit->metric;
	Accuracy accuracy = metric_accuracy(input->profile, metric);

	result->has_allowed = !limit_is_on_growth(limit);
	result->allowed = limit->amount;
	if (accuracy.coverage == COVERAGE_NONE) {
		add_reason(result, "the trace has no %s; %s", metric->name, metric->how_to_record);
		return OUTCOME_UNKNOWN;
	}

	Range found = measure(result, input, &accuracy);
	Range allowed = limit_is_on_growth(limit) ? allowed_range(result, input, &accuracy)
						  : (Range){ limit->amount, limit->amount };

	if (found.low > allowed.high)
		return OUTCOME_BREACH;
	result->measured = !accuracy.is_unknown;
	if (result->has_allowed && found.high <= allowed.low &&
	    !(limit_is_on_growth(limit) && summary_metric(input->baseline, metric)->gaps->len))
		return OUTCOME_PASS;
	if (accuracy.missed && metric->subject == &threads_subject && result->has_allowed &&
	    !forbids_blocking(limit))
		explain_missed(result, &accuracy);
	if (accuracy.tick_ns && !allowed.high)
		add_reason(result, "samples cannot prove a zero; limit call-count instead, and "
				   "record with --calls=profile");
	else if (!result->reasons->len ||
		 (result->margin && result->has_allowed && found.low <= result->allowed &&
		  result->allowed < result->value + result->margin))
		add_reason(result,
			   "the limit lies within the margin of the samples; record a longer run");
	return OUTCOME_UNKNOWN;
}

static void reset_result(CheckResult *result, const Metric *metric)
{
	g_ptr_array_set_size(result->reasons, 0);
	g_ptr_array_set_size(result->stacks, 0);
	result->limit.metric = metric;
}

/*
 * A baseline with only the waits of pthreads is breached only by those. If it takes the other kinds
 * to exceed the limit, nobody knows whether they grew.
 */
static Outcome check_growth(CheckResult *result, const CheckInput *whole)
{
	const Metric *metric = result->limit.metric;
	bool has_all_waits = metric_accuracy(whole->profile, metric).has_all_waits;
	CheckInput input = *whole;

	input.baseline = summary_common_part(whole->baseline, has_all_waits);

	Outcome outcome = check_metric(result, &input);

	if (outcome != OUTCOME_BREACH || !has_all_waits || input.baseline->pthread_only)
		return outcome;

	uint64_t all = result->value;

	reset_result(result, metric->pthread_only);
	outcome = check_metric(result, &input);
	result->limit.metric = metric;
	if (outcome == OUTCOME_BREACH)
		return outcome;

	g_autofree char *rest = format_amount(all - result->value, metric->unit);

	add_reason(result,
		   "the baseline has only the waits of pthreads, so the trace's other %s cannot be "
		   "compared; record the baseline again, or this run with --waits=off",
		   rest);
	return OUTCOME_UNKNOWN;
}

static uint64_t count_findings(const Profile *profile, LimitKind kind)
{
	uint64_t count = 0;

	if (kind == LIMIT_DEADLOCKS)
		return lock_profile(profile)->deadlocks->len;
	for_each_item(const Inversion *, inversion, lock_profile(profile)->inversions)
		count += inversion->verdict == VERDICT_POSSIBLE;
	return count;
}

static bool was_recorded(const Profile *profile, LimitKind kind)
{
	return kind == LIMIT_DEADLOCKS ? lock_profile(profile)->has_lock_events
				       : lock_profile(profile)->has_all_locks;
}

/* Deadlocks are found within one process, but a shared lock may close a cycle through another. */
static void explain_shared_locks(CheckResult *result, const Profile *profile)
{
	for_each_item(const LockRow *, lock, lock_profile(profile)->locks) {
		if (lock->shared && lock->unfinished)
			add_reason(
				result,
				"a thread was still waiting for %s, which is shared between processes",
				lock->name);
	}
}

static Outcome check_findings(CheckResult *result, const CheckInput *input)
{
	LimitKind kind = result->limit.kind;
	bool recorded = was_recorded(input->unfiltered, kind);

	result->has_allowed = true;
	result->value = count_findings(input->unfiltered, kind);
	result->measured = recorded || result->value;
	if (result->value)
		return OUTCOME_BREACH;
	for (unsigned i = 0; input->parts && i < input->parts->len; i++)
		recorded &= was_recorded(input->parts->pdata[i], kind);
	if (!recorded)
		add_reason(result, "%s",
			   kind == LIMIT_DEADLOCKS
				   ? "locks were not recorded; record with --locks=contended"
				   : "lock orders were not recorded; record with --locks=all");
	if (kind == LIMIT_DEADLOCKS)
		explain_shared_locks(result, input->unfiltered);
	if (input->scope && input->scope->not_found)
		explain_absence(result, input->scope);
	uncertainty_list_gaps(input->unfiltered, &lock_wait_metric, result->reasons);
	return result->reasons->len ? OUTCOME_UNKNOWN : OUTCOME_PASS;
}

CheckResult *check_limit(const CheckInput *input, const Limit *limit)
{
	CheckResult *result = g_new0(CheckResult, 1);

	result->limit = *limit;
	result->reasons = g_ptr_array_new_with_free_func(g_free);
	result->stacks = g_ptr_array_new_with_free_func(g_free);
	if (limit_is_on_growth(limit))
		result->outcome = check_growth(result, input);
	else if (limit_is_on_metric(limit))
		result->outcome = check_metric(result, input);
	else
		result->outcome = check_findings(result, input);
	if (result->outcome != OUTCOME_UNKNOWN)
		g_ptr_array_set_size(result->reasons, 0);
	if (result->outcome == OUTCOME_PASS)
		g_ptr_array_set_size(result->stacks, 0);

	bool may_be_idle =
		result->outcome == OUTCOME_PASS && input->scope && limit_is_on_metric(limit);
	char *remark = may_be_idle ? sightings_remark(input->scope) : NULL;

	if (remark)
		g_ptr_array_add(result->reasons, remark);
	return result;
}

void check_result_free(CheckResult *result)
{
	g_ptr_array_unref(result->reasons);
	g_ptr_array_unref(result->stacks);
	g_free(result);
}

Outcome check_outcome(const GPtrArray *results)
{
	Outcome outcome = OUTCOME_PASS;

	for_each_item(const CheckResult *, result, results)
		outcome = MAX(outcome, result->outcome);
	return outcome;
}
