/*
 * Writes the data of "weft diff --html": the difference as its JSON has it, and for each metric a
 * flame graph in which every box has both sides' costs and a verdict.
 */
#include <string.h>

#include "analysis/html/page.h"

#define CHANGES_LISTED 5000

/* A box of a flame graph. */
typedef struct {
	Change total;
	uint64_t self[SIDES];
} Box;

struct graph {
	const Difference *difference;
	GHashTable *frames; /* By name. A summary's stacks have nothing but names. */
	bool is_inverted;
	CostTree *tree;
	Box *boxes; /* By the positions of the tree's nodes. */
	enum side side;
};

typedef void StackVisitor(struct graph *graph, const Stack *stack, Estimate cost);

static const Frame *frame_named(GHashTable *frames, const char *name)
{
	Frame *frame = g_hash_table_lookup(frames, name);

	if (!frame) {
		char *copy = g_strdup(name);

		frame = g_new(Frame, 1);
		*frame = (Frame){ .place.function = copy };
		g_hash_table_insert(frames, copy, frame);
	}
	return frame;
}

/* An inverted stack starts at the function that the cost belongs to, and ends at the outermost. */
static Stack *parse_stack(const struct graph *graph, const char *line, const char *owner)
{
	g_auto(GStrv) names = g_strsplit(line, ";", -1);
	size_t depth = g_strv_length(names);
	Stack *stack = g_malloc0(sizeof *stack + depth * sizeof(void *));

	if (graph->is_inverted && g_strv_contains((const char *const *)names, owner)) {
		while (!g_str_equal(names[depth - 1], owner))
			depth--;
	}
	stack->depth = depth;
	for (size_t i = 0; i < depth; i++)
		stack->frames[graph->is_inverted ? i : depth - 1 - i] =
			frame_named(graph->frames, names[i]);
	return stack;
}

static void visit_sides(struct graph *graph, const Metric *metric, StackVisitor *visit)
{
	for (graph->side = 0; metric && graph->side < SIDES; graph->side++) {
		GHashTable *stacks =
			summary_metric(graph->difference->sides[graph->side], metric)->stacks;
		g_autoptr(GList) lines =
			g_list_sort(g_hash_table_get_keys(stacks), (GCompareFunc)strcmp);

		for (const GList *line = lines; line; line = line->next) {
			const StackCost *cost = g_hash_table_lookup(stacks, line->data);
			g_autofree Stack *stack = parse_stack(graph, line->data, cost->owner);

			visit(graph, stack, cost->estimate);
		}
	}
}

static void add_to_tree(struct graph *graph, const Stack *stack, Estimate cost)
{
	cost_tree_add(stack, cost, graph->tree);
}

static void add_to_boxes(struct graph *graph, const Stack *stack, Estimate cost)
{
	bool is_whole;
	const CostNode *node = cost_tree_find(graph->tree, stack, &is_whole);

	if (is_whole)
		graph->boxes[node->position].self[graph->side] += cost.value;
	for (; node; node = node->parent)
		estimate_add(&graph->boxes[node->position].total.sides[graph->side], cost);
}

static void add_related(struct graph *graph, const Stack *stack, Estimate cost)
{
	bool is_whole;

	for (const CostNode *node = cost_tree_find(graph->tree, stack, &is_whole); node;
	     node = node->parent)
		graph->boxes[node->position].total.related[graph->side] += cost.value;
}

static void add_untimed(struct graph *graph, const Stack *stack, Estimate calls)
{
	bool is_whole;
	const CostNode *node = cost_tree_find(graph->tree, stack, &is_whole);

	/* In an inverted graph, every box of the stack has a part of the function's own cost. */
	for (; node && node->parent && (is_whole || graph->is_inverted); node = node->parent) {
		graph->boxes[node->position].total.untimed[graph->side] += calls.value;
		is_whole = false;
	}
}

/* Unlike the nodes of a report, these begin with the root. */
static json_object *convert_graph(Page *page, struct graph graph, const Metric *metric)
{
	g_autoptr(CostTree) tree = cost_tree_new(metric, true);
	json_object *list = json_object_new_array();

	graph.tree = tree;
	visit_sides(&graph, metric, add_to_tree);

	unsigned listed = page_list_nodes(page, tree, graph.is_inverted ? "inverted" : "flame");
	g_autofree Box *boxes = g_new0(Box, listed + 1);

	graph.boxes = boxes;
	visit_sides(&graph, metric, add_to_boxes);
	visit_sides(&graph, noise_related_metric(metric), add_related);
	visit_sides(&graph, metric->untimed, add_untimed);
	for (unsigned i = 0; i <= listed; i++) {
		const CostNode *node = i ? tree->nodes->pdata[i - 1] : &tree->root;
		Change *total = &boxes[i].total;

		difference_classify(graph.difference, metric, total);
		page_append(list, i ? node->parent->position : 0,
			    page_intern_frame(page, node->frame), total->sides[BEFORE].value,
			    total->sides[AFTER].value, boxes[i].self[BEFORE], boxes[i].self[AFTER],
			    total->kind, total->untimed[BEFORE], total->untimed[AFTER]);
	}
	return list;
}

static json_object *convert_metric(Page *page, GHashTable *frames, const MetricDifference *part)
{
	const Difference *difference = page->options->difference;
	json_object *object = page_describe_metric(part->metric);
	struct graph graph = { .difference = difference, .frames = frames };
	g_autoptr(GError) obstacle = NULL;

	put_number(object, "verdict", difference_verdict(difference, part));
	put_flag(object, "decides", difference_is_decided_by(difference, part->metric));
	if (!difference_check_stacks(difference->sides[BEFORE], difference->sides[AFTER],
				     part->metric, &obstacle)) {
		put(object, "obstacle", page_convert_text(page, obstacle->message));
		return object;
	}
	put(object, "changes", convert_graph(page, graph, part->metric));
	graph.is_inverted = true;
	put(object, "inverted_changes", convert_graph(page, graph, part->metric));
	return object;
}

void page_put_difference(Page *page, json_object *root)
{
	const Difference *difference = page->options->difference;
	g_autoptr(GHashTable) frames =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	json_object *figures = json_object_new_object();
	json_object *metrics = json_object_new_array();

	page->writer.top = MIN(page->writer.top ?: UINT_MAX, page_limit(page, CHANGES_LISTED));
	difference_write_json(&page->writer, figures, difference);
	put_flag(figures, "by_inclusive", difference->by_inclusive);
	page_sanitize(page, figures);
	for_each_item(const MetricDifference *, part, difference->metrics)
		json_object_array_add(metrics, convert_metric(page, frames, part));
	put_text(root, "first_view", "changes");
	put(root, "difference", figures);
	put(root, "metrics", metrics);
}
