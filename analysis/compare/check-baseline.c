/* Finds how much a baseline allows: its figure, the spread of its runs, and the growth. */
#include "analysis/compare/check-range.h"
#include "analysis/subjects/heap/heap-profile.h"

/* Sets the result's baseline to the mean of the runs, and its spread to how far one may stray. */
static void describe_runs(CheckResult *result, const double *totals, unsigned runs)
{
	double mean = 0;
	double squares = 0;

	for (unsigned i = 0; i < runs; i++)
		mean += totals[i];
	mean /= runs;
	for (unsigned i = 0; i < runs; i++)
		squares += (totals[i] - mean) * (totals[i] - mean);
	result->runs = runs;
	result->baseline = (uint64_t)MIN(round(mean), 0x1p62);
	result->spread =
		(uint64_t)MIN(ceil(MARGIN_DEVIATIONS * sqrt(squares / (runs - 1))), 0x1p61);
}

static Range measure_baseline(CheckResult *result, const CheckInput *input)
{
	const Summary *baseline = input->baseline;
	const MetricSummary *part = summary_metric(baseline, result->limit.metric);
	Estimate certain = { 0 }, uncertain = { 0 };
	double totals[SUMMARY_RUNS_MAX] = { 0 };
	GHashTableIter iterator;
	const StackCost *cost;
	const char *line;

	g_hash_table_iter_init(&iterator, part->stacks);
	while (g_hash_table_iter_next(&iterator, (void **)&line, (void **)&cost)) {
		if (!input->scope || input->scope->is_span || baseline->has_only_totals ||
		    summary_line_has(line, input->scope->function)) {
			estimate_add(&certain, cost->estimate);
			for (unsigned i = 0; i < baseline->runs; i++)
				totals[i] += (double)stack_cost_in_run(cost, i);
		} else if (baseline->lost_binary || g_str_has_prefix(line, LABEL_TRUNCATED ";") ||
			   g_str_has_prefix(line, LABEL_NO_STACK) ||
			   g_str_has_prefix(line, LABEL_NOT_SAMPLED) ||
			   g_str_equal(line, LABEL_UNKNOWN)) {
			estimate_add(&uncertain, cost->estimate);
		}
	}
	result->baseline = certain.value;
	if (baseline->runs > 1)
		describe_runs(result, totals, baseline->runs);
	certain.value = result->baseline;
	if (uncertain.value && baseline->lost_binary)
		add_reason(result,
			   "the baseline lacks names, for %s is gone or was rebuilt; keep a "
			   "baseline with 'weft diff --save=FILE' before rebuilding",
			   baseline->lost_binary);
	else if (uncertain.value)
		add_reason(result, "some of the baseline's stacks are cut short or missing");

	Range range = range_of(&part->accuracy, certain, uncertain);

	range.low -= MIN(part->doubt, range.low);
	range.high += part->accuracy.missed + part->doubt;
	if (part->doubt)
		add_reason(result, "in the baseline, " UNCERTAINTY_OF_SUMS_REASON);
	return range;
}

static uint64_t add_growth(const CheckResult *result, uint64_t base)
{
	return base + result->spread + limit_growth(&result->limit, base);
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

Range check_allowed_range(CheckResult *result, const CheckInput *input, const Accuracy *accuracy)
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
	Range allowed = { add_growth(result, base.low), add_growth(result, base.high) };

	result->has_allowed = true;
	result->baseline_is_estimate = part->accuracy.coverage == COVERAGE_SAMPLED;
	result->allowed = add_growth(result, result->baseline);
	for (unsigned i = 0; i < part->gaps->len; i++) {
		add_reason(result, "in the baseline, %s", (const char *)part->gaps->pdata[i]);
		allowed.high = UNBOUNDED;
	}

	g_autofree char *untimed =
		input->scope && !input->baseline->under
			? summary_describe_untimed(input->baseline, metric, input->scope->function)
			: NULL;

	if (untimed) {
		add_reason(result, "in the baseline, %s", untimed);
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
