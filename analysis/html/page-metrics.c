/* Writes each metric for the page: its description, its functions and its flame graph. */
#include "analysis/html/page.h"
#include "analysis/profile/sort.h"
#include "analysis/subjects/calls/calls-profile.h"
#include "analysis/subjects/subjects.h"
#include "analysis/writer/format.h"

#define NODES_DRAWN 15000
#define FUNCTIONS_LISTED 20000

unsigned page_list_nodes(Page *page, CostTree *tree, const char *view)
{
	unsigned drawn = cost_tree_list(tree, page_limit(page, NODES_DRAWN));
	g_autofree char *kept = format_amount(drawn, UNIT_COUNT);
	g_autofree char *others = format_amount(tree->nodes->len - drawn, UNIT_COUNT);
	g_autofree char *place = g_strconcat(view, "/", tree->metric->name, NULL);

	if (drawn < tree->nodes->len)
		page_note_limit(page, place,
				"The flame graph of %s has its %s largest boxes. The other %s are "
				"merged under their callers.",
				tree->metric->name, kept, others);
	return drawn;
}

/*
 * The root is node 0, and is not in the list. If a node's total is more than its own cost and its
 * listed children, the page draws the difference as merged.
 */
static json_object *convert_nodes(Page *page, CostTree *tree)
{
	unsigned drawn = page_list_nodes(page, tree, "flame");
	json_object *list = json_object_new_array();

	for (unsigned i = 0; i < drawn; i++) {
		const CostNode *node = tree->nodes->pdata[i];
		int frame = page_intern_frame(page, node->frame);

		page_append(list, node->parent->position, frame, node->total, node->self,
			    node->owner);
	}
	return list;
}

/* A function's total is at least its own cost, so those that a limit cuts are small in both. */
static void put_functions(Page *page, json_object *object, const CostTree *tree)
{
	unsigned listed = MIN(tree->functions->len, page_limit(page, FUNCTIONS_LISTED));
	json_object *list = json_object_new_array();

	sort_by_size(tree->functions, CostFunction, total);
	for (unsigned i = 0; i < listed; i++) {
		const CostFunction *function = tree->functions->pdata[i];
		int frame = page_intern_frame(page, function->line->frame);

		page_append(list, frame, function->self, function->total);
	}
	put(object, "functions", list);
	put_number(object, "functions_more", tree->functions->len - listed);
}

/* Names the functions whose time is mostly that of their hooks, or lacks their untimed calls. */
static void put_rough_functions(Page *page, json_object *object, const CallsProfile *calls)
{
	json_object *self = json_object_new_array();
	json_object *total = json_object_new_array();
	json_object *untimed = json_object_new_array();

	for_each_item(const CallRow *, row, calls->graph->tree->rows) {
		const Frame *frame = row->function->frame;

		if (row_index >= page_limit(page, FUNCTIONS_LISTED))
			break;
		if (call_time_is_mostly_overhead(row->self))
			page_append(self, page_intern_frame(page, frame));
		if (call_time_is_mostly_overhead(row->total))
			page_append(total, page_intern_frame(page, frame));
		if (row->untimed_calls)
			page_append(untimed, page_intern_frame(page, frame),
				    call_time_is_counted_only(row->self, row->calls,
							      row->untimed_calls),
				    call_time_is_counted_only(row->total, row->calls,
							      row->untimed_calls));
	}
	put(object, "rough_self", self);
	put(object, "rough_total", total);
	put(object, "untimed", untimed);
}

json_object *page_describe_metric(const Metric *metric)
{
	static const char *const units[] = {
		[UNIT_NS] = "ns", [UNIT_BYTES] = "bytes", [UNIT_COUNT] = "count"
	};
	const Subject *subject = metric->subject;
	json_object *object = json_object_new_object();

	put_text(object, "name", metric->name);
	put_text(object, "unit", units[metric->unit]);
	put_text(object, "title", metric->page.title ? metric->page.title : metric->name);
	put_text(object, "subtitle", metric->page.subtitle);
	put_text(object, "colour", metric->page.colour ? metric->page.colour : "cpu");
	put(object, "preference", json_object_new_int(metric->preference));
	put_text(object, "subject_title", metric == subject->metrics[0] ? subject->title : NULL);
	put_text(object, "how_to_record", metric->how_to_record);
	put_flag(object, "always_sampled", metric->stacks == STACKS_SAMPLED);
	return object;
}

static json_object *convert_metric(Page *page, const Metric *metric)
{
	const Profile *profile = page->writer.profile;
	Accuracy accuracy = metric_accuracy(profile, metric);
	g_autoptr(CostTree) tree = cost_tree_new(metric, page->options->all_frames);
	json_object *object = page_describe_metric(metric);

	metric_visit(profile, metric, cost_tree_add, tree);
	put_flag(object, "recorded", accuracy.coverage != COVERAGE_NONE);
	put_flag(object, "sampled", accuracy.coverage == COVERAGE_SAMPLED);
	put_flag(object, "unknown", accuracy.is_unknown);
	put_number(object, "total", tree->root.total);
	if (tree->root.total < metric->least_preferred)
		put_number(object, "preference", 0);
	put(object, "nodes", convert_nodes(page, tree));
	put_functions(page, object, tree);
	put(object, "grid", page_convert_metric_grid(page, tree));
	if (metric == &call_time_metric && calls_profile(profile))
		put_rough_functions(page, object, calls_profile(profile));
	return object;
}

void page_put_metrics(Page *page, json_object *root)
{
	json_object *list = json_object_new_array();

	for_each_metric(metric, subjects_metrics())
		json_object_array_add(list, convert_metric(page, metric));
	put(root, "metrics", list);
}
