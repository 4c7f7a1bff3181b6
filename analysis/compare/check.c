#include "analysis/compare/check-range.h"
#include "analysis/subjects/threads/threads-profile.h"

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
	bool is_growth = limit_is_on_growth(limit) && input->baseline;

	result->has_allowed = !is_growth;
	result->allowed = limit->amount;
	if (accuracy.coverage == COVERAGE_NONE) {
		add_reason(result, "the trace has no %s; %s", metric->name, metric->how_to_record);
		return OUTCOME_UNKNOWN;
	}

	Range found = check_measure(result, input, &accuracy);
	Range allowed = is_growth ? check_allowed_range(result, input, &accuracy)
				  : (Range){ limit->amount, limit->amount };

	if (found.low > allowed.high)
		return OUTCOME_BREACH;
	result->measured = !accuracy.is_unknown;
	if (result->has_allowed && found.high <= allowed.low &&
	    !(is_growth && summary_metric(input->baseline, metric)->gaps->len))
		return OUTCOME_PASS;
	if (accuracy.missed && metric->subject == &threads_subject && result->has_allowed &&
	    !limit_forbids_blocking(limit))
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

/*
 * An executable that the baseline lacks may be new, or may have been renamed. It passes only if it
 * would have from nothing.
 */
static Outcome check_new_executable(CheckResult *result, const CheckInput *input)
{
	Limit limit = result->limit;

	result->limit.kind = LIMIT_MAX;

	Outcome outcome = check_metric(result, input);

	result->limit = limit;
	result->has_allowed = false;
	if (outcome == OUTCOME_PASS)
		return outcome;
	add_reason(result,
		   "the baseline has no such executable; if it is new, save the baseline again");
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

CheckResult *check_limit(const CheckInput *input, const Limit *limit)
{
	CheckResult *result = g_new0(CheckResult, 1);

	result->limit = *limit;
	result->reasons = g_ptr_array_new_with_free_func(g_free);
	result->stacks = g_ptr_array_new_with_free_func(g_free);
	if (limit_is_on_growth(limit))
		result->outcome = input->baseline ? check_growth(result, input)
						  : check_new_executable(result, input);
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
