/*
 * Adds up a tree by function. A node adds its inclusive time to its function, and to its pair of
 * caller and callee, only if no enclosing node has done so, because that node's time includes it.
 */
#include "analysis/call-graph/call-graph.h"
#include "analysis/profile/sort.h"
#include "analysis/profile/tables.h"

typedef struct {
	GPtrArray *rows;
	GHashTable *by_function;
	GHashTable *pairs;
} RowBuilder;

static void free_pair(void *pair)
{
	g_ptr_array_unref(((CallPair *)pair)->lines);
	g_free(pair);
}

static void free_row(void *pointer)
{
	CallRow *row = pointer;

	g_ptr_array_unref(row->callers);
	g_ptr_array_unref(row->callees);
	g_free(row);
}

static CallRow *row_of(RowBuilder *builder, const CallNode *node)
{
	CallRow *row = set_get(CallRow, builder->by_function, &node->call.function);

	if (!row->callers) {
		row->callers = g_ptr_array_new_with_free_func(free_pair);
		row->callees = g_ptr_array_new();
		g_ptr_array_add(builder->rows, row);
	}
	return row;
}

static CallPair *pair_of(RowBuilder *builder, const CallNode *node)
{
	CallPair wanted = { .caller = node->parent->call.function, .callee = node->call.function };
	CallPair *pair = set_get(CallPair, builder->pairs, &wanted);

	if (pair->lines)
		return pair;
	pair->lines = g_ptr_array_new_with_free_func(g_free);
	g_ptr_array_add(row_of(builder, node)->callers, pair);
	g_ptr_array_add(row_of(builder, node->parent)->callees, pair);
	return pair;
}

static CallLine *line_of(CallPair *pair, const CallNode *node)
{
	for_each_item(CallLine *, line, pair->lines) {
		if (line->call.site == node->call.site)
			return line;
	}

	CallLine *line = g_new0(CallLine, 1);

	line->call = node->call;
	g_ptr_array_add(pair->lines, line);
	return line;
}

static void open_node(RowBuilder *builder, const CallNode *node)
{
	CallRow *row = row_of(builder, node);

	row->calls += node->calls;
	row->untimed_calls += node->untimed_calls;
	call_time_add(&row->self, node->self);
	if (row->open++)
		row->is_recursive = true;
	else
		call_time_add(&row->total, node->total);
	if (!node->parent)
		return;

	CallPair *pair = pair_of(builder, node);
	CallLine *line = line_of(pair, node);

	pair->calls += node->calls;
	pair->untimed_calls += node->untimed_calls;
	line->calls += node->calls;
	line->untimed_calls += node->untimed_calls;
	if (pair->open++)
		return;
	call_time_add(&pair->total, node->total);
	call_time_add(&line->total, node->total);
}

static void close_node(RowBuilder *builder, const CallNode *node)
{
	row_of(builder, node)->open--;
	if (node->parent)
		pair_of(builder, node)->open--;
}

static void rank_pairs(GPtrArray *pairs)
{
	sort_by_size(pairs, CallPair, calls);
	sort_by_size(pairs, CallPair, total.ns);
}

static void rank(GPtrArray *rows, CallOrder order)
{
	for_each_item(CallRow *, row, rows) {
		rank_pairs(row->callers);
		rank_pairs(row->callees);
		for_each_item(CallPair *, pair, row->callers)
			sort_by_size(pair->lines, CallLine, total.ns);
	}
	sort_by_size(rows, CallRow, calls);
	if (order != CALLS_BY_COUNT)
		sort_by_size(rows, CallRow, total.ns);
	if (order == CALLS_BY_SELF)
		sort_by_size(rows, CallRow, self.ns);
}

GPtrArray *call_rows_new(const GPtrArray *nodes, CallOrder order)
{
	g_autoptr(GHashTable) by_function = g_hash_table_new(g_int64_hash, g_int64_equal);
	g_autoptr(GHashTable) pairs = g_hash_table_new(pair_hash, pair_equal);
	RowBuilder builder = { g_ptr_array_new_with_free_func(free_row), by_function, pairs };
	const CallNode *open = NULL;

	for_each_item(const CallNode *, node, nodes) {
		for (; open && open != node->parent; open = open->parent)
			close_node(&builder, open);
		open_node(&builder, node);
		open = node;
	}
	rank(builder.rows, order);
	return builder.rows;
}
