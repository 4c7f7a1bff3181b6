/* Writes each metric for the page: its description, its largest functions and its flame graph. */
#include "analysis/html/page.h"
#include "analysis/profile/sort.h"
#include "analysis/subjects/subjects.h"
#include "analysis/writer/text-writer.h"

#define NODES_DRAWN 15000
#define FUNCTIONS_LISTED 100

typedef struct {
	char *name;
	/* The line with the most cost of its own. If none has any, the most with its callees. */
	struct Line *line;
	uint64_t self;
	uint64_t total;
	uint64_t last_visit; /* The last stack that was counted, so that recursion counts once. */
} Function;

/* One line of a function. */
typedef struct Line {
	const Frame *frame;
	Function *function;
	uint64_t self;
	uint64_t total;
} Line;

/* A node of the flame graph: one function, reached by one path. */
typedef struct FlameNode {
	struct FlameNode *parent;
	const Function *function;
	const Frame *frame;
	unsigned depth;
	unsigned position; /* Its position in the page's list of nodes. */
	uint64_t self;
	uint64_t total;
} FlameNode;

typedef struct {
	bool all_frames;
	const Metric *metric;
	GHashTable *by_frame;
	GHashTable *by_name;
	GHashTable *by_path;
	GPtrArray *functions;
	GPtrArray *nodes;
	FlameNode root;
	uint64_t visits; /* The number of stacks so far. */
} Tree;

static const Frame truncated_frame = { .place.function = LABEL_TRUNCATED };

static unsigned hash_node(const void *pointer)
{
	const FlameNode *node = pointer;

	return g_direct_hash(node->parent) * 31 + g_direct_hash(node->function);
}

static gboolean nodes_are_equal(const void *first, const void *second)
{
	const FlameNode *a = first;
	const FlameNode *b = second;

	return a->parent == b->parent && a->function == b->function;
}

static void free_function(void *function)
{
	g_free(((Function *)function)->name);
	g_free(function);
}

static Function *function_of(Tree *tree, const Frame *frame)
{
	g_autoptr(GString) name = g_string_new(NULL);

	frame_append_name(frame, name);

	Function *function = g_hash_table_lookup(tree->by_name, name->str);

	if (!function) {
		function = g_new(Function, 1);
		*function = (Function){ .name = g_strdup(name->str) };
		g_hash_table_insert(tree->by_name, function->name, function);
		g_ptr_array_add(tree->functions, function);
	}
	return function;
}

static Line *add_to_line(Tree *tree, const Frame *frame, uint64_t self, uint64_t total)
{
	Line *line = g_hash_table_lookup(tree->by_frame, frame);

	if (!line) {
		line = g_new(Line, 1);
		*line = (Line){ .frame = frame, .function = function_of(tree, frame) };
		g_hash_table_insert(tree->by_frame, (void *)frame, line);
	}

	Function *function = line->function;
	const Line *best = function->line;

	line->self += self;
	line->total += total;
	function->self += self;
	if (function->last_visit != tree->visits)
		function->total += total;
	function->last_visit = tree->visits;
	if (!best || line->self > best->self || (!best->self && line->total > best->total))
		function->line = line;
	return line;
}

static FlameNode *add_to_child(Tree *tree, FlameNode *parent, const Frame *frame, uint64_t value)
{
	const Function *function = add_to_line(tree, frame, 0, value)->function;
	FlameNode wanted = { parent, function, frame, .depth = parent->depth + 1 };
	FlameNode *node = g_hash_table_lookup(tree->by_path, &wanted);

	if (!node) {
		node = g_memdup2(&wanted, sizeof wanted);
		g_hash_table_add(tree->by_path, node);
		g_ptr_array_add(tree->nodes, node);
	}
	/* A node shows one of its lines: the last one whose cost was more than the node's total. */
	if (value > node->total)
		node->frame = frame;
	node->total += value;
	return node;
}

static void add_cost(const Stack *stack, Estimate cost, void *data)
{
	uint64_t value = cost.value;
	Tree *tree = data;
	FlameNode *node = &tree->root;

	if (!stack->depth)
		return;
	tree->visits++;
	node->total += value;
	if (stack->truncated)
		node = add_to_child(tree, node, &truncated_frame, value);
	for (size_t i = tree->all_frames ? stack->depth : stack_own_depth(stack); i-- > 0;)
		node = add_to_child(tree, node, stack->frames[i], value);
	node->self += value;

	size_t innermost = tree->all_frames ? 0 : metric_own_frame(tree->metric, stack);

	add_to_line(tree, stack->frames[innermost], value, 0);
}

/* Sorts the largest first, and a parent before its children. */
static int compare_nodes(const void *first, const void *second)
{
	const FlameNode *a = *(const FlameNode *const *)first;
	const FlameNode *b = *(const FlameNode *const *)second;

	if (a->total != b->total)
		return a->total < b->total ? 1 : -1;
	return (a->depth > b->depth) - (a->depth < b->depth);
}

/*
 * The root is node 0, and is not in the list. If a node's total is more than its own cost and its
 * listed children, the page draws the difference as merged.
 */
static json_object *convert_nodes(Page *page, Tree *tree)
{
	unsigned drawn = MIN(tree->nodes->len, page_limit(page, NODES_DRAWN));
	json_object *list = json_object_new_array();

	g_ptr_array_sort(tree->nodes, compare_nodes);
	for (unsigned i = 0; i < drawn; i++) {
		FlameNode *node = tree->nodes->pdata[i];
		int frame = page_intern_frame(page, node->frame);

		node->position = i + 1;
		page_append(list, node->parent->position, frame, node->total, node->self);
	}

	g_autofree char *kept = format_amount(drawn, UNIT_COUNT);
	g_autofree char *others = format_amount(tree->nodes->len - drawn, UNIT_COUNT);
	g_autofree char *view = g_strconcat("flame/", tree->metric->name, NULL);

	if (drawn < tree->nodes->len)
		page_note_limit(page, view,
				"The flame graph of %s has its %s largest boxes. The other %s are "
				"merged under their callers.",
				tree->metric->name, kept, others);
	return list;
}

static json_object *convert_function(JsonWriter *out, const void *item)
{
	const Function *function = item;
	json_object *object = json_object_new_object();

	put_number(object, "frame", page_intern_frame((Page *)out, function->line->frame));
	put_number(object, "self", function->self);
	put_number(object, "total", function->total);
	return object;
}

static void put_costs(Page *page, json_object *object, const Metric *metric)
{
	g_autoptr(GHashTable) by_frame = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GHashTable) by_path = g_hash_table_new(hash_node, nodes_are_equal);
	g_autoptr(GPtrArray) functions = g_ptr_array_new_with_free_func(free_function);
	g_autoptr(GPtrArray) nodes = g_ptr_array_new_with_free_func(g_free);
	Tree tree = { .all_frames = page->options->all_frames,
		      .metric = metric,
		      .by_frame = by_frame,
		      .by_name = by_name,
		      .by_path = by_path,
		      .functions = functions,
		      .nodes = nodes };

	metric_visit(page->writer.profile, metric, add_cost, &tree);
	sort_by_size(functions, Function, total);
	sort_by_size(functions, Function, self);
	put_number(object, "total", tree.root.total);
	put(object, "nodes", convert_nodes(page, &tree));
	put_first(&page->writer, object, "functions", functions, page_limit(page, FUNCTIONS_LISTED),
		  convert_function);
}

static json_object *convert_metric(Page *page, const Metric *metric)
{
	static const char *const units[] = {
		[UNIT_NS] = "ns", [UNIT_BYTES] = "bytes", [UNIT_COUNT] = "count"
	};
	Accuracy accuracy = metric_accuracy(page->writer.profile, metric);
	const Subject *subject = metric->subject;
	json_object *object = json_object_new_object();

	put_text(object, "name", metric->name);
	put_text(object, "unit", units[metric->unit]);
	put_text(object, "title", metric->page.title ? metric->page.title : metric->name);
	put_text(object, "subtitle", metric->page.subtitle);
	put_text(object, "colour", metric->page.colour ? metric->page.colour : "cpu");
	put_text(object, "hottest", metric->page.hottest);
	put(object, "preference", json_object_new_int(metric->preference));
	put_text(object, "subject_title", metric == subject->metrics[0] ? subject->title : NULL);
	put_text(object, "how_to_record", metric->how_to_record);
	put_flag(object, "always_sampled", metric->stacks == STACKS_SAMPLED);
	put_flag(object, "recorded", accuracy.coverage != COVERAGE_NONE);
	put_flag(object, "sampled", accuracy.coverage == COVERAGE_SAMPLED);
	put_flag(object, "unknown", accuracy.is_unknown);
	put_costs(page, object, metric);
	return object;
}

void page_put_metrics(Page *page, json_object *root)
{
	json_object *list = json_object_new_array();

	for_each_metric(metric, subjects_metrics())
		json_object_array_add(list, convert_metric(page, metric));
	put(root, "metrics", list);
}
