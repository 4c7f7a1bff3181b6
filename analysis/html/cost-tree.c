#include "analysis/html/cost-tree.h"

static const Frame truncated_frame = { .place.function = LABEL_TRUNCATED };

static unsigned hash_node(const void *pointer)
{
	const CostNode *node = pointer;

	return g_direct_hash(node->parent) * 31 + g_direct_hash(node->function);
}

static gboolean nodes_are_equal(const void *first, const void *second)
{
	const CostNode *a = first;
	const CostNode *b = second;

	return a->parent == b->parent && a->function == b->function;
}

static void free_function(void *function)
{
	g_free(((CostFunction *)function)->name);
	g_free(function);
}

CostTree *cost_tree_new(const Metric *metric, bool all_frames)
{
	CostTree *tree = g_new(CostTree, 1);

	*tree = (CostTree){ .metric = metric,
			    .all_frames = all_frames,
			    .functions = g_ptr_array_new_with_free_func(free_function),
			    .nodes = g_ptr_array_new_with_free_func(g_free),
			    .by_frame = g_hash_table_new_full(NULL, NULL, NULL, g_free),
			    .by_name = g_hash_table_new(g_str_hash, g_str_equal),
			    .by_path = g_hash_table_new(hash_node, nodes_are_equal) };
	return tree;
}

void cost_tree_free(CostTree *tree)
{
	g_hash_table_unref(tree->by_path);
	g_hash_table_unref(tree->by_name);
	g_hash_table_unref(tree->by_frame);
	g_ptr_array_unref(tree->nodes);
	g_ptr_array_unref(tree->functions);
	g_free(tree);
}

static char *name_of(const Frame *frame)
{
	GString *name = g_string_new(NULL);

	frame_append_name(frame, name);
	return g_string_free(name, false);
}

static CostFunction *function_of(CostTree *tree, const Frame *frame)
{
	g_autofree char *name = name_of(frame);
	CostFunction *function = g_hash_table_lookup(tree->by_name, name);

	if (!function) {
		function = g_new(CostFunction, 1);
		*function = (CostFunction){ .name = g_steal_pointer(&name) };
		g_hash_table_insert(tree->by_name, function->name, function);
		g_ptr_array_add(tree->functions, function);
	}
	return function;
}

static CostLine *add_to_line(CostTree *tree, const Frame *frame, uint64_t self, uint64_t total)
{
	CostLine *line = g_hash_table_lookup(tree->by_frame, frame);

	if (!line) {
		line = g_new(CostLine, 1);
		*line = (CostLine){ .frame = frame, .function = function_of(tree, frame) };
		g_hash_table_insert(tree->by_frame, (void *)frame, line);
	}

	CostFunction *function = line->function;
	const CostLine *best = function->line;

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

static CostNode *add_to_child(CostTree *tree, CostNode *parent, const Frame *frame, uint64_t value)
{
	const CostFunction *function = add_to_line(tree, frame, 0, value)->function;
	CostNode wanted = { parent, function, frame, .depth = parent->depth + 1 };
	CostNode *node = g_hash_table_lookup(tree->by_path, &wanted);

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

static size_t depth_shown(const CostTree *tree, const Stack *stack)
{
	return tree->all_frames ? stack->depth : stack_own_depth(stack);
}

void cost_tree_add(const Stack *stack, Estimate cost, void *data)
{
	uint64_t value = cost.value;
	CostTree *tree = data;
	CostNode *node = &tree->root;

	if (!stack->depth)
		return;
	tree->visits++;
	node->total += value;
	if (stack->truncated)
		node = add_to_child(tree, node, &truncated_frame, value);
	for (size_t i = depth_shown(tree, stack); i-- > 0;)
		node = add_to_child(tree, node, stack->frames[i], value);
	node->self += value;
	node->owner = tree->all_frames ? 0 : metric_own_frame(tree->metric, stack);
	node->owner = MIN(node->owner, depth_shown(tree, stack) - 1);
	add_to_line(tree, stack->frames[node->owner], value, 0);
}

static int compare_nodes(const void *first, const void *second)
{
	const CostNode *a = *(const CostNode *const *)first;
	const CostNode *b = *(const CostNode *const *)second;

	if (a->total != b->total)
		return a->total < b->total ? 1 : -1;
	return (a->depth > b->depth) - (a->depth < b->depth);
}

unsigned cost_tree_list(CostTree *tree, unsigned limit)
{
	unsigned listed = MIN(tree->nodes->len, limit);

	g_ptr_array_sort(tree->nodes, compare_nodes);
	for (unsigned i = 0; i < listed; i++)
		((CostNode *)tree->nodes->pdata[i])->position = i + 1;
	return listed;
}

/* Moves *@node to its child for @frame, unless that child is not listed. */
static bool descend(const CostTree *tree, const CostNode **node, const Frame *frame)
{
	const CostLine *line = g_hash_table_lookup(tree->by_frame, frame);
	g_autofree char *name = line ? NULL : name_of(frame);
	CostNode wanted = { (CostNode *)*node,
			    .function = line ? line->function
					     : g_hash_table_lookup(tree->by_name, name) };
	const CostNode *child = g_hash_table_lookup(tree->by_path, &wanted);

	if (!child || !child->position)
		return false;
	*node = child;
	return true;
}

const CostNode *cost_tree_find(const CostTree *tree, const Stack *stack, bool *is_whole)
{
	const CostNode *node = &tree->root;

	*is_whole = stack->depth && (!stack->truncated || descend(tree, &node, &truncated_frame));
	for (size_t i = *is_whole ? depth_shown(tree, stack) : 0; *is_whole && i-- > 0;)
		*is_whole = descend(tree, &node, stack->frames[i]);
	return node;
}
