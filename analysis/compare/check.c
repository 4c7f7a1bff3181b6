#include "analysis/compare/check.h"

#include <string.h>

#include "analysis/compare/growth.h"
#include "analysis/subjects/heap/heap-profile.h"
#include "analysis/subjects/locks/lock-profile.h"
#include "analysis/symbols/function-search.h"

#define UNBOUNDED UINT64_MAX

typedef struct {
	uint64_t low;
	uint64_t high;
} Range;

struct measuring {
	const CheckInput *evidence;
	CheckResult *ruling;
	Estimate by_sight[SIGHTS];
	GHashTable *offenders; /* By stack. */
};

G_GNUC_PRINTF(2, 3)
static void add_reason(CheckResult *ruling, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_ptr_array_add(ruling->reasons, g_strdup_vprintf(format, arguments));
	va_end(arguments);
}

static void measure_stack(const Stack *stack, Estimate estimate, void *data)
{
	struct measuring *measuring = data;
	const Limit *limit = &measuring->ruling->limit;
	Scope *scope = measuring->evidence->scope;
	Sight sight = scope ? scope_place(scope, stack, limit->metric) : SIGHT_UNDER;

	/* A baseline has only names, and cannot count its own such stacks. */
	if (sight == SIGHT_JUMPED && limit_is_on_growth(limit))
		sight = SIGHT_TAIL_CALL;
	if (sight == SIGHT_JUMPED)
		sight = SIGHT_UNDER;
	if (sight == SIGHT_OUTSIDE)
		return;
	stack = stacks_copy(measuring->evidence->profile->stacks, stack);

	Offender *offender = g_hash_table_lookup(measuring->offenders, stack);

	if (!offender) {
		offender = g_memdup2(&(Offender){ stack, 0, 0, sight == SIGHT_UNDER },
				     sizeof *offender);
		g_hash_table_insert(measuring->offenders, (void *)stack, offender);
		g_ptr_array_add(measuring->ruling->offenders, offender);
	}
	offender->value += estimate.value;
	estimate_add(&measuring->by_sight[sight], estimate);
}

static uint64_t excess_of(const Offender *offender)
{
	return offender->value - offender->baseline;
}

static int compare_offenders(const void *first, const void *second)
{
	const Offender *a = *(const Offender *const *)first;
	const Offender *b = *(const Offender *const *)second;

	if (a->certain != b->certain)
		return b->certain - a->certain;
	return (excess_of(a) < excess_of(b)) - (excess_of(a) > excess_of(b));
}

static Range range_of(const Accuracy *accuracy, Estimate certain, Estimate doubtful)
{
	uint64_t margin = uncertainty_margin(accuracy, certain);

	estimate_add(&doubtful, certain);
	/* However wide the margin, a sample shows that there was something. */
	return (Range){ certain.value > margin ? certain.value - margin : certain.value > 0,
			doubtful.value + uncertainty_margin(accuracy, doubtful) };
}

/* Samples that are picked by size can miss any number of small blocks. */
static bool has_no_bound(const Accuracy *accuracy)
{
	return accuracy->interval;
}

static void explain_doubt(CheckResult *ruling, const struct measuring *measuring)
{
	const Scope *scope = measuring->evidence->scope;

	for (Sight sight = 0; sight < SIGHTS; sight++) {
		if (measuring->by_sight[sight].value && scope && scope_doubt(scope, sight))
			add_reason(ruling, "%s: %s", scope_function(scope),
				   scope_doubt(scope, sight));
	}
}

static void list_gaps(CheckResult *ruling, const CheckInput *evidence, const Accuracy *accuracy)
{
	const Metric *metric = ruling->limit.metric;

	uncertainty_list_gaps(evidence->profile, metric, ruling->reasons);
	if (has_no_bound(accuracy))
		add_reason(ruling, "%s was sampled, which proves no limit; %s", metric->name,
			   metric->how_to_record);
	for (unsigned i = 0; evidence->doubts && i < evidence->doubts->len; i++)
		add_reason(ruling, "%s", (const char *)evidence->doubts->pdata[i]);
	for (unsigned i = 0; evidence->parts && i < evidence->parts->len; i++) {
		if (metric_coverage(evidence->parts->pdata[i], metric) == COVERAGE_NONE)
			add_reason(ruling, "trace %u has no %s; %s", i + 1, metric->name,
				   metric->how_to_record);
	}
	if (!evidence->scope || ruling->value)
		return;
	if (scope_trouble(evidence->scope))
		add_reason(ruling, "%s", scope_trouble(evidence->scope));
	else if (metric->stacks == STACKS_INSTRUMENTED && !scope_is_in_calls(evidence->scope))
		add_reason(ruling, "%s was never called, or was not instrumented; %s",
			   scope_function(evidence->scope), metric->how_to_record);
}

/* The stacks show one moment of one process, which is all that a function's share is known for. */
static void doubt_share_of_peak(CheckResult *ruling, const HeapProfile *heap, Range *range)
{
	if (estimate_error(heap->totals[HEAP_PEAK_BYTES]))
		range->low = 0;
	if (heap->processes->len < 2)
		return;

	const HeapProcess *second = heap->processes->pdata[1];

	if (second->figures[HEAP_PEAK_BYTES].value <= range->high)
		return;
	range->high = second->figures[HEAP_PEAK_BYTES].value;
	add_reason(ruling, "only the process with the highest peak has its stacks at the peak; "
			   "choose each process in turn with --pid");
}

/* Adds the reasons for which the range is wider than a point. */
static Range measure(CheckResult *ruling, const CheckInput *evidence, const Accuracy *accuracy)
{
	g_autoptr(GHashTable) offenders = g_hash_table_new(NULL, NULL);
	struct measuring measuring = { evidence, ruling, .offenders = offenders };
	const Metric *metric = ruling->limit.metric;
	Estimate doubtful = { 0 };

	metric_visit(evidence->profile, metric, measure_stack, &measuring);
	if (limit_is_on_growth(&ruling->limit))
		growth_keep_those_that_grew(ruling->offenders, evidence->baseline, metric);
	g_ptr_array_sort(ruling->offenders, compare_offenders);
	for (Sight sight = SIGHT_TRUNCATED; sight < SIGHTS; sight++)
		estimate_add(&doubtful, measuring.by_sight[sight]);
	ruling->measured = true;
	ruling->is_estimate = accuracy->coverage == COVERAGE_SAMPLED;
	ruling->value = measuring.by_sight[SIGHT_UNDER].value;
	ruling->margin = uncertainty_margin(accuracy, measuring.by_sight[SIGHT_UNDER]);
	list_gaps(ruling, evidence, accuracy);

	Range range = range_of(accuracy, measuring.by_sight[SIGHT_UNDER], doubtful);

	range.high += MIN(accuracy->missed, UNBOUNDED - range.high);
	if (ruling->reasons->len)
		range.high = UNBOUNDED;
	if (!evidence->scope)
		range.low = MAX(range.low, accuracy->proven);
	else if (metric == &peak_bytes_metric)
		doubt_share_of_peak(ruling, heap_profile(evidence->profile), &range);
	if (accuracy->why_too_high) {
		add_reason(ruling, "%s", accuracy->why_too_high);
		range.low = 0;
	}
	explain_doubt(ruling, &measuring);
	return range;
}

static bool line_has(const char *line, const char *function)
{
	g_auto(GStrv) names = g_strsplit(line, ";", -1);

	for (char **name = names; *name; name++) {
		if (function_name_matches(function, *name, NULL))
			return true;
	}
	return false;
}

static Range measure_baseline(CheckResult *ruling, const CheckInput *evidence)
{
	const Summary *baseline = evidence->baseline;
	const MetricSummary *part = summary_metric(baseline, ruling->limit.metric);
	Estimate certain = { 0 }, doubtful = { 0 };
	GHashTableIter iterator;
	const StackCost *cost;
	const char *line;

	g_hash_table_iter_init(&iterator, part->stacks);
	while (g_hash_table_iter_next(&iterator, (void **)&line, (void **)&cost)) {
		if (!evidence->scope || line_has(line, scope_function(evidence->scope)))
			estimate_add(&certain, cost->estimate);
		else if (baseline->nameless || g_str_has_prefix(line, LABEL_TRUNCATED ";") ||
			 g_str_equal(line, LABEL_NO_STACK) || g_str_equal(line, LABEL_UNKNOWN))
			estimate_add(&doubtful, cost->estimate);
	}
	ruling->baseline = certain.value;
	if (doubtful.value && baseline->nameless)
		add_reason(ruling,
			   "the baseline lacks names, for %s is gone or was rebuilt; keep a "
			   "baseline with 'weft diff --save=FILE' before rebuilding",
			   baseline->nameless);
	else if (doubtful.value)
		add_reason(ruling, "some of the baseline's stacks are cut short or missing");
	return range_of(&part->accuracy, certain, doubtful);
}

static uint64_t grow(const Limit *limit, uint64_t base)
{
	if (limit->kind == LIMIT_GROWTH)
		return base + limit->amount;
	return base + (uint64_t)MIN((double)base * limit->percent / 100, 0x1p62);
}

/*
 * A sum of many samples is near the truth, and a few say nothing. The margin of a whole peak allows
 * for what no sample caught, but a function may have had any share of it.
 */
static bool is_bounded_by_samples(const CheckResult *ruling, const CheckInput *evidence, Range base)
{
	if (ruling->limit.metric == &peak_bytes_metric)
		return !evidence->scope && base.low > 0;
	return base.low > 1;
}

static Range allow_growth(CheckResult *ruling, const CheckInput *evidence, const Accuracy *accuracy)
{
	const MetricSummary *part = summary_metric(evidence->baseline, ruling->limit.metric);
	const Metric *info = ruling->limit.metric;

	if (part->accuracy.coverage == COVERAGE_NONE) {
		add_reason(ruling, "the baseline has no %s; %s", info->name, info->how_to_record);
		return (Range){ 0, UNBOUNDED };
	}
	if (!part->accuracy.tick_ns != !accuracy->tick_ns) {
		add_reason(ruling, "one trace has CPU time and the other elapsed time; record "
				   "both with the same --calls");
		return (Range){ 0, UNBOUNDED };
	}

	Range base = measure_baseline(ruling, evidence);
	Range allowed = { grow(&ruling->limit, base.low), grow(&ruling->limit, base.high) };

	ruling->has_allowed = true;
	ruling->baseline_is_estimate = part->accuracy.coverage == COVERAGE_SAMPLED;
	ruling->allowed = grow(&ruling->limit, ruling->baseline);
	for (unsigned i = 0; i < part->gaps->len; i++) {
		add_reason(ruling, "in the baseline, %s", (const char *)part->gaps->pdata[i]);
		allowed.high = UNBOUNDED;
	}
	if (has_no_bound(&part->accuracy)) {
		add_reason(ruling, "the baseline's %s was sampled; %s", info->name,
			   info->how_to_record);
		if (!is_bounded_by_samples(ruling, evidence, base))
			allowed.high = UNBOUNDED;
	}
	return allowed;
}

static bool has_gaps_in_baseline(const Limit *limit, const CheckInput *evidence)
{
	return limit_is_on_growth(limit) &&
	       summary_metric(evidence->baseline, limit->metric)->gaps->len;
}

static Outcome rule_on_metric(CheckResult *ruling, const CheckInput *evidence)
{
	const Limit *limit = &ruling->limit;
	const Metric *info = limit->metric;
	Accuracy accuracy = metric_accuracy(evidence->profile, limit->metric);

	ruling->has_allowed = !limit_is_on_growth(limit);
	ruling->allowed = limit->amount;
	if (accuracy.coverage == COVERAGE_NONE) {
		add_reason(ruling, "the trace has no %s; %s", info->name, info->how_to_record);
		return OUTCOME_UNKNOWN;
	}

	Range found = measure(ruling, evidence, &accuracy);
	Range allowed = limit_is_on_growth(limit) ? allow_growth(ruling, evidence, &accuracy)
						  : (Range){ limit->amount, limit->amount };

	if (found.low > allowed.high)
		return OUTCOME_BREACH;
	ruling->measured = !accuracy.is_unknown;
	if (ruling->has_allowed && found.high <= allowed.low &&
	    !has_gaps_in_baseline(limit, evidence))
		return OUTCOME_PASS;
	if (accuracy.tick_ns && !allowed.high)
		add_reason(ruling, "samples cannot prove a zero; limit call-count instead, and "
				   "record with --calls=profile");
	else if (!ruling->reasons->len ||
		 (ruling->margin && ruling->has_allowed && found.low <= ruling->allowed &&
		  ruling->allowed < ruling->value + ruling->margin))
		add_reason(ruling,
			   "the limit lies within the margin of the samples; record a longer run");
	return OUTCOME_UNKNOWN;
}

static uint64_t count_findings(const Profile *profile, LimitKind kind)
{
	uint64_t count = 0;

	if (kind == LIMIT_DEADLOCKS)
		return lock_profile(profile)->deadlocks->len;
	for (unsigned i = 0; i < lock_profile(profile)->inversions->len; i++)
		count +=
			((const Inversion *)lock_profile(profile)->inversions->pdata[i])->verdict ==
			VERDICT_POSSIBLE;
	return count;
}

static bool has_looked(const Profile *profile, LimitKind kind)
{
	return kind == LIMIT_DEADLOCKS ? lock_profile(profile)->has_lock_events
				       : lock_profile(profile)->has_all_locks;
}

/* Deadlocks are found within a process, and a lock that is shared may close a cycle outside it. */
static void doubt_shared_locks(CheckResult *ruling, const Profile *profile)
{
	for (unsigned i = 0; i < lock_profile(profile)->locks->len; i++) {
		const LockRow *lock = lock_profile(profile)->locks->pdata[i];

		if (lock->shared && lock->unfinished)
			add_reason(
				ruling,
				"a thread was still waiting for %s, which is shared between processes",
				lock->name);
	}
}

static Outcome rule_on_findings(CheckResult *ruling, const CheckInput *evidence)
{
	LimitKind kind = ruling->limit.kind;
	bool looked = has_looked(evidence->whole, kind);

	ruling->has_allowed = true;
	ruling->value = count_findings(evidence->whole, kind);
	ruling->measured = looked || ruling->value;
	if (ruling->value)
		return OUTCOME_BREACH;
	for (unsigned i = 0; evidence->parts && i < evidence->parts->len; i++)
		looked &= has_looked(evidence->parts->pdata[i], kind);
	if (!looked)
		add_reason(ruling, "%s",
			   kind == LIMIT_DEADLOCKS
				   ? "locks were not recorded; record with --locks=contended"
				   : "lock orders were not recorded; record with --locks=all");
	if (kind == LIMIT_DEADLOCKS)
		doubt_shared_locks(ruling, evidence->whole);
	if (evidence->scope && scope_trouble(evidence->scope))
		add_reason(ruling, "%s", scope_trouble(evidence->scope));
	uncertainty_list_gaps(evidence->whole, &lock_wait_metric, ruling->reasons);
	return ruling->reasons->len ? OUTCOME_UNKNOWN : OUTCOME_PASS;
}

CheckResult *check_limit(const CheckInput *evidence, const Limit *limit)
{
	CheckResult *ruling = g_new0(CheckResult, 1);

	ruling->limit = *limit;
	ruling->reasons = g_ptr_array_new_with_free_func(g_free);
	ruling->offenders = g_ptr_array_new_with_free_func(g_free);
	ruling->outcome = limit_is_on_metric(limit) ? rule_on_metric(ruling, evidence)
						    : rule_on_findings(ruling, evidence);
	if (ruling->outcome != OUTCOME_UNKNOWN)
		g_ptr_array_set_size(ruling->reasons, 0);
	if (ruling->outcome == OUTCOME_PASS)
		g_ptr_array_set_size(ruling->offenders, 0);

	bool may_be_idle =
		ruling->outcome == OUTCOME_PASS && evidence->scope && limit_is_on_metric(limit);
	char *remark = may_be_idle ? scope_remark(evidence->scope) : NULL;

	if (remark)
		g_ptr_array_add(ruling->reasons, remark);
	return ruling;
}

void check_result_free(CheckResult *ruling)
{
	g_ptr_array_unref(ruling->reasons);
	g_ptr_array_unref(ruling->offenders);
	g_free(ruling);
}

Outcome check_outcome(const GPtrArray *rulings)
{
	Outcome outcome = OUTCOME_PASS;

	for (unsigned i = 0; i < rulings->len; i++)
		outcome = MAX(outcome, ((const CheckResult *)rulings->pdata[i])->outcome);
	return outcome;
}
