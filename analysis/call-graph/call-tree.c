/* Merges the threads' paths into a filtered tree. Paths can be very long, so nothing recurses. */
#include "analysis/call-graph/call-graph.h"
#include "analysis/profile/sort.h"
#include "analysis/profile/tables.h"

/* Where the costs of a path go. */
typedef struct {
	CallNode *node;   /* It is the root if the view drops them. */
	bool is_absorbed; /* The view hides the call, so its time goes to the caller in @node. */
} Target;

typedef struct {
	const CallsView *view;
	CallNode root;
	GHashTable *nodes;
	GHashTable *targets;  /* The node of each path's Target. */
	GHashTable *absorbed; /* The set of the paths whose Target is absorbed. */
	GPtrArray *pending;
} Builder;

G_STATIC_ASSERT(offsetof(CallNode, call) == offsetof(CallPath, call));

static void free_node(void *pointer)
{
	CallNode *node = pointer;

	g_slist_free(node->children);
	g_free(node);
}

static CallNode *child_of(Builder *builder, CallNode *parent, Call call)
{
	CallNode *node = set_get(CallNode, builder->nodes, (&(CallNode){ parent, .call = call }));

	if (node->depth)
		return node;
	node->depth = parent->depth + 1;
	parent->children = g_slist_prepend(parent->children, node);
	return node;
}

static bool matches_any(const CallFunction *function, char **patterns)
{
	for (; patterns && *patterns; patterns++) {
		if (call_function_matches(function, *patterns))
			return true;
	}
	return false;
}

static Target call_target(Builder *builder, Target outer, Call call)
{
	const CallsView *view = builder->view;

	if (outer.is_absorbed || (view->depth && outer.node->depth == view->depth) ||
	    matches_any(call.function, view->exclude))
		return (Target){ outer.node, true };
	if (!outer.node->depth && view->include && !matches_any(call.function, view->include))
		return outer;
	return (Target){ child_of(builder, outer.node, call), false };
}

static Target path_target(Builder *builder, const CallPath *path)
{
	CallNode *known = NULL;

	for (; path && !(known = g_hash_table_lookup(builder->targets, path)); path = path->parent)
		g_ptr_array_add(builder->pending, (void *)path);

	Target target = { known ?: &builder->root, g_hash_table_contains(builder->absorbed, path) };

	while (builder->pending->len) {
		path = g_ptr_array_steal_index(builder->pending, builder->pending->len - 1);
		target = call_target(builder, target, path->call);
		g_hash_table_insert(builder->targets, (void *)path, target.node);
		if (target.is_absorbed)
			g_hash_table_add(builder->absorbed, (void *)path);
	}
	return target;
}

static void add_thread(Builder *builder, CallThread *thread)
{
	thread->calls = thread->total_ns = 0;
	for_each_element(const CallCost *, cost, thread->costs) {
		Target target = path_target(builder, cost->path);
		uint64_t calls = target.is_absorbed ? 0 : cost->calls;

		if (!target.node->depth)
			continue;
		target.node->calls += calls;
		target.node->untimed_calls += target.is_absorbed ? 0 : cost->untimed_calls;
		call_time_add(&target.node->self, cost->self);
		thread->calls += calls;
		thread->total_ns += cost->self.ns;
	}
}

/* Puts the largest last. The order must not depend on that of a hash table. */
static int compare_siblings(const void *first, const void *second)
{
	const CallNode *a = second;
	const CallNode *b = first;
	unsigned line_a = a->call.site ? a->call.site->place.line : 0;
	unsigned line_b = b->call.site ? b->call.site->place.line : 0;

	if (a->total.ns != b->total.ns)
		return a->total.ns > b->total.ns ? -1 : 1;
	if (line_a != line_b)
		return line_a < line_b ? -1 : 1;
	return g_strcmp0(a->call.function->label, b->call.function->label);
}

static void list_descendants(const CallNode *root, GPtrArray *nodes)
{
	g_autoptr(GPtrArray) waiting = g_ptr_array_new();

	for (const CallNode *node = root;;) {
		for (const GSList *child = node->children; child; child = child->next)
			g_ptr_array_add(waiting, child->data);
		if (!waiting->len)
			return;
		node = g_ptr_array_steal_index(waiting, waiting->len - 1);
		g_ptr_array_add(nodes, (void *)node);
	}
}

static void add_up(CallNode *root)
{
	g_autoptr(GPtrArray) nodes = g_ptr_array_new();

	g_ptr_array_add(nodes, root);
	list_descendants(root, nodes);
	for (unsigned i = nodes->len; i-- > 0;) {
		CallNode *node = nodes->pdata[i];

		call_time_add(&node->total, node->self);
		if (node->parent)
			call_time_add(&node->parent->total, node->total);
		node->children = g_slist_sort(node->children, compare_siblings);
	}
}

CallTree *call_tree_new(const CallGraph *graph, const CallThread *thread)
{
	g_autoptr(GHashTable) nodes = g_hash_table_new(call_path_hash, call_path_equal);
	g_autoptr(GHashTable) targets = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) absorbed = g_hash_table_new(NULL, NULL);
	g_autoptr(GPtrArray) pending = g_ptr_array_new();
	Builder builder = { &graph->view, { 0 }, nodes, targets, absorbed, pending };
	CallTree *tree = g_new0(CallTree, 1);

	for_each_item(CallThread *, each, graph->threads) {
		if (!thread || thread == each)
			add_thread(&builder, each);
	}
	add_up(&builder.root);
	tree->total = builder.root.total;
	tree->nodes = g_ptr_array_new_with_free_func(free_node);
	list_descendants(&builder.root, tree->nodes);
	for (unsigned i = 0; i < tree->nodes->len; i++) {
		CallNode *node = tree->nodes->pdata[i];

		node->index = i;
		if (node->depth == 1)
			node->parent = NULL;
		tree->calls += node->calls;
		tree->untimed_calls += node->untimed_calls;
	}
	g_slist_free(builder.root.children);
	tree->rows = call_rows_new(tree->nodes, graph->view.order);
	return tree;
}

void call_tree_free(CallTree *tree)
{
	g_ptr_array_unref(tree->rows);
	g_ptr_array_unref(tree->nodes);
	g_free(tree);
}

static int compare_indices(const void *first, const void *second)
{
	return (int)(*(CallNode *const *)first)->index - (int)(*(CallNode *const *)second)->index;
}

GPtrArray *call_tree_largest(const CallTree *tree, unsigned count)
{
	GPtrArray *nodes = g_ptr_array_new();

	g_ptr_array_extend(nodes, tree->nodes, NULL, NULL);
	if (!count || count >= nodes->len)
		return nodes;
	/* The sort is stable, so a parent stays ahead of a child that is as large. */
	sort_by_size(nodes, CallNode, total.ns);
	g_ptr_array_set_size(nodes, (int)count);
	g_ptr_array_sort(nodes, compare_indices);
	return nodes;
}
