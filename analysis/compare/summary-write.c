/* Writes a summary as JSON. */
#include <string.h>

#include "analysis/compare/summary-format.h"
#include "analysis/compare/summary.h"
#include "analysis/writer/json-writer.h"

/* Keys are sorted so that a file under version control changes only where the figures do. */
static GList *sorted_keys(GHashTable *table)
{
	return g_list_sort(g_hash_table_get_keys(table), (GCompareFunc)strcmp);
}

static int compare_parts(const void *first, const void *second)
{
	const StackPart *a = first;
	const StackPart *b = second;

	if (a->program != b->program)
		return g_strcmp0(a->program, b->program);
	return (a->estimate.value < b->estimate.value) - (a->estimate.value > b->estimate.value);
}

static void put_runs(json_object *object, const StackCost *cost, unsigned runs)
{
	if (!cost->by_run)
		return;

	json_object *values = json_object_new_array();

	for (unsigned i = 0; i < runs; i++)
		json_object_array_add(values, json_object_new_uint64(cost->by_run[i]));
	put(object, "by_run", values);
}

static void put_estimate(json_object *object, Estimate estimate)
{
	put_number(object, "value", estimate.value);
	if (estimate.variance > 0)
		put(object, "variance", json_object_new_double(estimate.variance));
}

static void append_parts(json_object *stacks, const char *line, const StackCost *cost,
			 unsigned runs)
{
	g_array_sort(cost->parts, compare_parts);
	for_each_element(const StackPart *, part, cost->parts) {
		json_object *stack = json_object_new_object();

		put_text(stack, "stack", line);
		put_text(stack, "owner", cost->owner);
		put_text(stack, "program", part->program);
		put_estimate(stack, part->estimate);
		if (part_index == 0)
			put_runs(stack, cost, runs);
		json_object_array_add(stacks, stack);
	}
}

/* To keep the file small, this leaves out whatever is zero or empty. */
static json_object *convert_total(JsonWriter *out, const MetricSummary *part, unsigned runs)
{
	const StackCost *cost = g_hash_table_lookup(part->stacks, SUMMARY_TOTAL);
	const Accuracy *accuracy = &part->accuracy;
	json_object *object = json_object_new_object();

	if (cost) {
		put_estimate(object,
			     (Estimate){ cost->estimate.value, round(cost->estimate.variance) });
		put_runs(object, cost, runs);
	}
	if (accuracy->is_unknown)
		put_flag(object, "unknown", true);
	if (accuracy->coverage == COVERAGE_SAMPLED)
		put_flag(object, "sampled", true);
	if (accuracy->tick_ns)
		put_number(object, "tick_ns", accuracy->tick_ns);
	if (accuracy->interval)
		put_number(object, "interval_bytes", accuracy->interval);
	if (accuracy->missed)
		put_number(object, "missed", accuracy->missed);
	if (part->doubt)
		put_number(object, "doubt", part->doubt);
	if (part->gaps->len)
		put_list(out, object, "gaps", part->gaps, convert_text);
	return object;
}

static json_object *convert_metric(JsonWriter *out, const MetricSummary *part, unsigned runs)
{
	g_autoptr(GList) lines = sorted_keys(part->stacks);
	json_object *object = json_object_new_object();
	json_object *stacks = json_object_new_array();

	for (const GList *line = lines; line; line = line->next)
		append_parts(stacks, line->data, g_hash_table_lookup(part->stacks, line->data),
			     runs);
	if (part->accuracy.is_unknown)
		put_flag(object, "unknown", true);
	put_flag(object, "sampled", part->accuracy.coverage == COVERAGE_SAMPLED);
	put_number(object, "tick_ns", part->accuracy.tick_ns);
	put_number(object, "interval_bytes", part->accuracy.interval);
	put_number(object, "missed", part->accuracy.missed);
	if (part->doubt)
		put_number(object, "doubt", part->doubt);
	put_list(out, object, "gaps", part->gaps, convert_text);
	put(object, "stacks", stacks);
	return object;
}

/* Puts "locks" and "metrics". A pthread_only has only the metrics in which it can differ. */
static void put_figures(JsonWriter *out, json_object *object, const Summary *summary, bool is_part)
{
	g_autoptr(GList) names = sorted_keys(summary->locks);
	json_object *metrics = json_object_new_object();
	json_object *locks = json_object_new_array();

	for_each_metric(metric, subjects_summarized_metrics()) {
		if (summary_metric(summary, metric)->accuracy.coverage != COVERAGE_NONE &&
		    (!is_part || metric->pthread_only))
			put(metrics, metric->name,
			    (summary->has_only_totals ? convert_total : convert_metric)(
				    out, summary_metric(summary, metric), summary->runs));
	}
	for (const GList *name = names; name; name = name->next) {
		const LockSummary *figures = g_hash_table_lookup(summary->locks, name->data);
		json_object *lock = json_object_new_object();

		put_text(lock, "name", figures->name);
		put_text(lock, "callers", figures->callers);
		put_text(lock, "program", figures->program);
		put_flag(lock, "initialized", figures->is_initialized);
		put_number(lock, "wait_ns", figures->wait_ns);
		put_number(lock, "waits", figures->waits);
		json_object_array_add(locks, lock);
	}
	put(object, "locks", locks);
	put(object, "metrics", metrics);
}

static void put_all_figures(JsonWriter *out, json_object *object, const Summary *summary)
{
	json_object *pthread_only = summary->pthread_only ? json_object_new_object() : NULL;

	put_number(object, "runs", summary->runs);
	put_figures(out, object, summary, false);
	if (pthread_only)
		put_figures(out, pthread_only, summary->pthread_only, true);
	put(object, "pthread_only", pthread_only);
}

static json_object *convert_executables(JsonWriter *out, GHashTable *executables)
{
	g_autoptr(GList) names = sorted_keys(executables);
	json_object *list = json_object_new_array();

	for (const GList *name = names; name; name = name->next) {
		json_object *object = json_object_new_object();

		put_text(object, "name", name->data);
		put_all_figures(out, object, g_hash_table_lookup(executables, name->data));
		json_object_array_add(list, object);
	}
	return list;
}

void summary_write(const Summary *summary, FILE *stream)
{
	JsonWriter out = { 0 };
	json_object *root = json_object_new_object();

	put_text(root, "format", FORMAT);
	put_number(root, "version",
		   summary->runs > 1 || summary->has_only_totals ? SUMMARY_VERSION
								 : VERSION_ONE_RUN);
	put_text(root, "command", summary->command);
	put_text(root, "selection", summary->selection);
	put_text(root, "under", summary->under);
	put_text(root, "nameless", summary->lost_binary);
	put_number(root, "duration_ns", summary->duration_ns);
	put_number(root, "threads", summary->threads);
	put_flag(root, "only_totals", summary->has_only_totals);
	put_all_figures(&out, root, summary);
	if (summary->executables)
		put(root, "executables", convert_executables(&out, summary->executables));
	json_print(&out, root, stream);
}
