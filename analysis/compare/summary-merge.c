/* Makes one summary of several runs, and reduces a summary to its totals. */
#include "analysis/compare/summary.h"

/* What the runs have of one stack. */
struct sum {
	const char *owner;
	uint64_t *by_run;
	GArray *parts; /* A StackPart for each program, added up over the runs. */
};

static void free_sum(void *sum)
{
	g_free(((struct sum *)sum)->by_run);
	g_array_unref(((struct sum *)sum)->parts);
	g_free(sum);
}

static void add_part(struct sum *sum, const StackPart *part, unsigned runs)
{
	Estimate weighted = { part->estimate.value * runs, part->estimate.variance * runs * runs };

	for_each_element(StackPart *, known, sum->parts) {
		if (known->program == part->program) {
			estimate_add(&known->estimate, weighted);
			return;
		}
	}
	g_array_append_vals(sum->parts, &(StackPart){ part->program, weighted }, 1);
}

/* Adds the stacks of @source, whose runs are those of @merged from @first_run on. */
static void add_stacks(GHashTable *sums, const Summary *merged, const Summary *source,
		       const Metric *metric, unsigned first_run)
{
	GHashTable *stacks = summary_metric(source, metric)->stacks;

	for_each_key(const char *, line, stacks) {
		const StackCost *cost = g_hash_table_lookup(stacks, line);
		const char *key = merged->has_only_totals ? SUMMARY_TOTAL : line;
		struct sum *sum = g_hash_table_lookup(sums, key);

		if (!sum) {
			sum = g_new(struct sum, 1);
			*sum = (struct sum){ merged->has_only_totals ? key : cost->owner,
					     g_new0(uint64_t, merged->runs),
					     g_array_new(false, false, sizeof(StackPart)) };
			g_hash_table_insert(sums, (char *)key, sum);
		}
		for (unsigned i = 0; i < source->runs; i++)
			sum->by_run[first_run + i] += stack_cost_in_run(cost, i);
		for_each_element(const StackPart *, part, cost->parts)
			add_part(sum,
				 &(StackPart){ merged->has_only_totals ? NULL : part->program,
					       part->estimate },
				 source->runs);
	}
}

static uint64_t mean_of(uint64_t sum, unsigned runs)
{
	return (sum + runs / 2) / MAX(runs, 1);
}

static void put_mean(Summary *merged, const Metric *metric, const char *line, struct sum *sum)
{
	unsigned runs = merged->runs;
	uint64_t total = 0;
	bool varies = false;

	for_each_element(const StackPart *, part, sum->parts) {
		Estimate mean = { mean_of(part->estimate.value, runs),
				  part->estimate.variance / runs / runs };

		summary_add_stack(merged, metric, line, sum->owner,
				  (StackPart){ part->program, mean });
		total += mean.value;
	}
	for (unsigned i = 0; i < runs; i++)
		varies |= sum->by_run[i] != total;
	if (varies)
		summary_set_runs(merged, metric, line, g_steal_pointer(&sum->by_run));
}

static void add_gap(MetricSummary *part, const char *gap)
{
	if (!g_ptr_array_find_with_equal_func(part->gaps, gap, g_str_equal, NULL))
		g_ptr_array_add(part->gaps, g_strdup(gap));
}

/* The result is only as good as the worst run. */
static void merge_accuracy(MetricSummary *part, const GPtrArray *sources, const Metric *metric)
{
	Accuracy *merged = &part->accuracy;

	merged->coverage = COVERAGE_EXACT;
	for_each_item(const Summary *, source, sources) {
		const MetricSummary *run = summary_metric(source, metric);

		if (source_index && !merged->tick_ns != !run->accuracy.tick_ns)
			add_gap(part, "some runs have CPU time and others elapsed time");
		merged->coverage = MIN(merged->coverage, run->accuracy.coverage);
		merged->tick_ns = MAX(merged->tick_ns, run->accuracy.tick_ns);
		merged->interval = MAX(merged->interval, run->accuracy.interval);
		merged->missed = MAX(merged->missed, run->accuracy.missed);
		part->doubt = MAX(part->doubt, run->doubt);
		merged->is_unknown |= run->accuracy.is_unknown;
		for_each_item(const char *, gap, run->gaps)
			add_gap(part, gap);
	}
	if (merged->coverage == COVERAGE_NONE)
		g_ptr_array_set_size(part->gaps, 0);
}

static void merge_metric(Summary *merged, const GPtrArray *sources, const Metric *metric)
{
	g_autoptr(GHashTable) sums = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_sum);
	MetricSummary *part = summary_metric(merged, metric);
	unsigned first_run = 0;

	merge_accuracy(part, sources, metric);
	if (part->accuracy.coverage == COVERAGE_NONE)
		return;
	for_each_item(const Summary *, source, sources) {
		add_stacks(sums, merged, source, metric, first_run);
		first_run += source->runs;
	}
	for_each_key(const char *, line, sums)
		put_mean(merged, metric, line, g_hash_table_lookup(sums, line));
}

static void merge_locks(Summary *merged, const GPtrArray *sources)
{
	for_each_item(const Summary *, source, sources) {
		for_each_value(const LockSummary *, lock, source->locks) {
			LockSummary weighted = *lock;

			weighted.wait_ns *= source->runs;
			weighted.waits *= source->runs;
			summary_add_lock(merged, &weighted);
		}
	}
	for_each_value(LockSummary *, lock, merged->locks) {
		lock->wait_ns = mean_of(lock->wait_ns, merged->runs);
		lock->waits = mean_of(lock->waits, merged->runs);
	}
}

/* Unless @has_all_waits, each summary gives only the waits of pthreads. */
static void merge_figures(Summary *merged, const GPtrArray *summaries, bool has_all_waits,
			  bool is_part)
{
	g_autoptr(GPtrArray) sources = g_ptr_array_new();

	for_each_item(const Summary *, summary, summaries)
		g_ptr_array_add(sources, (void *)summary_common_part(summary, has_all_waits));
	for_each_metric(metric, subjects_summarized_metrics()) {
		if (!is_part || metric->pthread_only)
			merge_metric(merged, sources, metric);
	}
	if (!merged->has_only_totals)
		merge_locks(merged, sources);
}

static Summary *merge(const GPtrArray *summaries, bool only_totals)
{
	const Summary *first = summaries->pdata[0];
	Summary *merged = summary_new(first->path);
	bool has_all_waits = true;

	merged->command = g_strdup(first->command);
	merged->selection = g_strdup(first->selection);
	merged->under = g_strdup(first->under);
	merged->not_found = g_strdup(first->not_found);
	merged->has_only_totals = only_totals;
	merged->runs = 0;
	for_each_item(const Summary *, summary, summaries) {
		merged->runs += summary->runs;
		merged->has_only_totals |= summary->has_only_totals;
		merged->duration_ns += summary->duration_ns * summary->runs;
		merged->threads = MAX(merged->threads, summary->threads);
		merged->lost_binary = merged->lost_binary ?: g_strdup(summary->lost_binary);
		has_all_waits &= summary->pthread_only != NULL;
	}
	merged->duration_ns = mean_of(merged->duration_ns, merged->runs);
	merge_figures(merged, summaries, has_all_waits, false);
	if (has_all_waits)
		merge_figures(summary_add_pthread_part(merged), summaries, false, true);
	return merged;
}

/* An executable's figures come from the runs that have it. */
static void merge_executable(Summary *merged, const GPtrArray *summaries, const char *name)
{
	g_autoptr(GPtrArray) parts = g_ptr_array_new();

	for_each_item(const Summary *, summary, summaries) {
		if (summary->executables && g_hash_table_contains(summary->executables, name))
			g_ptr_array_add(parts, g_hash_table_lookup(summary->executables, name));
	}
	summary_add_executable(merged, name, merge(parts, true));
}

Summary *summary_merge(const GPtrArray *summaries)
{
	Summary *merged = merge(summaries, false);

	for_each_item(const Summary *, summary, summaries) {
		if (!summary->executables)
			continue;
		for_each_key(const char *, name, summary->executables) {
			if (!merged->executables ||
			    !g_hash_table_contains(merged->executables, name))
				merge_executable(merged, summaries, name);
		}
	}
	return merged;
}

Summary *summary_totals(const Summary *summary)
{
	g_autoptr(GPtrArray) alone = g_ptr_array_new();

	g_ptr_array_add(alone, (void *)summary);
	return merge(alone, true);
}
