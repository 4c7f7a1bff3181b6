/*
 * The flat view of a tree. A node adds its inclusive time to its function, and to its pair of
 * caller and callee, only if no node further out has done so: that one's time includes it.
 */
#include "analysis/profile/sort.h"
#include "analysis/subjects/calls/calls-profile.h"

typedef struct {
	GPtrArray *rows;
	GHashTable *by_function;
	GHashTable *pairs;
} Summer;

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

static unsigned hash_pair(const void *pointer)
{
	const CallPair *pair = pointer;

	return g_direct_hash(pair->caller) * 31 + g_direct_hash(pair->callee);
}

static gboolean pairs_are_equal(const void *first, const void *second)
{
	const CallPair *a = first;
	const CallPair *b = second;

	return a->caller == b->caller && a->callee == b->callee;
}

static CallRow *row_of(Summer *summer, const CallNode *node)
{
	const CallFunction *function = node->call.function;
	CallRow *row = g_hash_table_lookup(summer->by_function, function);

	if (row)
		return row;
	row = g_new(CallRow, 1);
	*row = (CallRow){ .function = function,
			  .callers = g_ptr_array_new_with_free_func(free_pair),
			  .callees = g_ptr_array_new() };
	g_hash_table_insert(summer->by_function, (void *)function, row);
	g_ptr_array_add(summer->rows, row);
	return row;
}

static CallPair *pair_of(Summer *summer, const CallNode *node)
{
	CallPair wanted = { .caller = node->parent->call.function, .callee = node->call.function };
	CallPair *pair = g_hash_table_lookup(summer->pairs, &wanted);

	if (pair)
		return pair;
	pair = g_memdup2(&wanted, sizeof wanted);
	pair->lines = g_ptr_array_new_with_free_func(g_free);
	g_hash_table_add(summer->pairs, pair);
	g_ptr_array_add(row_of(summer, node)->callers, pair);
	g_ptr_array_add(row_of(summer, node->parent)->callees, pair);
	return pair;
}

static CallLine *line_of(CallPair *pair, const CallNode *node)
{
	for (unsigned i = 0; i < pair->lines->len; i++) {
		CallLine *line = pair->lines->pdata[i];

		if (line->call.site == node->call.site)
			return line;
	}

	CallLine *line = g_new0(CallLine, 1);

	line->call = node->call;
	g_ptr_array_add(pair->lines, line);
	return line;
}

static void open_node(Summer *summer, const CallNode *node)
{
	CallRow *row = row_of(summer, node);

	row->calls += node->calls;
	call_time_add(&row->self, node->self);
	if (row->open++)
		row->is_recursive = true;
	else
		call_time_add(&row->total, node->total);
	if (!node->parent)
		return;

	CallPair *pair = pair_of(summer, node);
	CallLine *line = line_of(pair, node);

	pair->calls += node->calls;
	line->calls += node->calls;
	if (pair->open++)
		return;
	call_time_add(&pair->total, node->total);
	call_time_add(&line->total, node->total);
}

static void close_node(Summer *summer, const CallNode *node)
{
	row_of(summer, node)->open--;
	if (node->parent)
		pair_of(summer, node)->open--;
}

static void rank_pairs(GPtrArray *pairs)
{
	sort_by_size(pairs, CallPair, calls);
	sort_by_size(pairs, CallPair, total.ns);
}

static void rank(GPtrArray *rows, CallOrder order)
{
	for (unsigned i = 0; i < rows->len; i++) {
		CallRow *row = rows->pdata[i];

		rank_pairs(row->callers);
		rank_pairs(row->callees);
		for (unsigned j = 0; j < row->callers->len; j++)
			sort_by_size(((CallPair *)row->callers->pdata[j])->lines, CallLine,
				     total.ns);
	}
	sort_by_size(rows, CallRow, calls);
	if (order != CALLS_BY_COUNT)
		sort_by_size(rows, CallRow, total.ns);
	if (order == CALLS_BY_SELF)
		sort_by_size(rows, CallRow, self.ns);
}

GPtrArray *call_rows_new(const GPtrArray *nodes, CallOrder order)
{
	g_autoptr(GHashTable) by_function = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) pairs = g_hash_table_new(hash_pair, pairs_are_equal);
	Summer summer = { g_ptr_array_new_with_free_func(free_row), by_function, pairs };
	const CallNode *open = NULL;

	for (unsigned i = 0; i < nodes->len; i++) {
		const CallNode *node = nodes->pdata[i];

		for (; open && open != node->parent; open = open->parent)
			close_node(&summer, open);
		open_node(&summer, node);
		open = node;
	}
	rank(summer.rows, order);
	return summer.rows;
}
