#include "analysis/subjects/locks/graph.h"

#include <stdbool.h>

#include "analysis/for-each.h"
#include "analysis/profile/tables.h"

struct node {
	uint64_t id;
	GPtrArray *edges;
	bool exhausted; /* No cycle can be reached from it. */
	unsigned next;  /* The edge that the walk tries next. */
	unsigned depth; /* Its position on the walk's path, from 1, or 0 if it is not on it. */
};

struct edge {
	struct node *from;
	struct node *to;
	void *label;
	bool taken;
};

struct Graph {
	GHashTable *by_id;
	GPtrArray *nodes;
	GHashTable *by_ends;
};

static void free_node(void *node)
{
	g_ptr_array_unref(((struct node *)node)->edges);
	g_free(node);
}

Graph *graph_new(void)
{
	Graph *graph = g_new(Graph, 1);

	*graph = (Graph){ g_hash_table_new(g_int64_hash, g_int64_equal),
			  g_ptr_array_new_with_free_func(free_node),
			  g_hash_table_new(pair_hash, pair_equal) };
	return graph;
}

void graph_free(Graph *graph)
{
	g_hash_table_unref(graph->by_ends);
	g_hash_table_unref(graph->by_id);
	g_ptr_array_unref(graph->nodes);
	g_free(graph);
}

static struct node *get_node(Graph *graph, uint64_t id)
{
	struct node *node = set_get(struct node, graph->by_id, &id);

	if (!node->edges) {
		node->edges = g_ptr_array_new_with_free_func(g_free);
		g_ptr_array_add(graph->nodes, node);
	}
	return node;
}

void graph_add(Graph *graph, uint64_t from, uint64_t to, void *label)
{
	struct edge wanted = { .from = get_node(graph, from), .label = label };

	wanted.to = get_node(graph, to);
	if (g_hash_table_contains(graph->by_ends, &wanted))
		return;

	struct edge *edge = g_memdup2(&wanted, sizeof wanted);

	g_hash_table_add(graph->by_ends, edge);
	g_ptr_array_add(edge->from->edges, edge);
}

static void take(struct edge **edges, size_t count, GPtrArray *cycles)
{
	GPtrArray *labels = g_ptr_array_new();

	for (size_t i = 0; i < count; i++) {
		edges[i]->taken = true;
		g_ptr_array_add(labels, edges[i]->label);
	}
	g_ptr_array_add(cycles, labels);
}

static void take_short_cycles(Graph *graph, const struct node *node, GPtrArray *cycles)
{
	for_each_item(struct edge *, edge, node->edges) {
		struct edge *back = g_hash_table_lookup(
			graph->by_ends, &(struct edge){ .from = edge->to, .to = edge->from });

		if (back && !back->taken && !edge->taken)
			take((struct edge *[]){ edge, back }, edge == back ? 1 : 2, cycles);
	}
}

/* Drops the path's last edge and returns the node at which that edge began, or NULL. */
static struct node *step_back(GPtrArray *path)
{
	const struct edge *last = path->len ? g_ptr_array_steal_index(path, path->len - 1) : NULL;

	return last ? last->from : NULL;
}

/* Searches depth first. Each edge is followed once, so the whole search takes linear time. */
static void walk(struct node *node, GPtrArray *cycles)
{
	g_autoptr(GPtrArray) path = g_ptr_array_new();

	for (node->depth = 1; node;) {
		if (node->next == node->edges->len) {
			node->exhausted = true;
			node->depth = 0;
			node = step_back(path);
			continue;
		}

		struct edge *edge = node->edges->pdata[node->next++];

		if (edge->taken || edge->to->exhausted)
			continue;
		g_ptr_array_add(path, edge);
		node = edge->to;
		if (!node->depth) {
			node->depth = path->len + 1;
			continue;
		}

		unsigned start = node->depth - 1;

		take((struct edge **)path->pdata + start, path->len - start, cycles);
		for (unsigned i = start + 1; i < path->len; i++)
			((struct edge *)path->pdata[i])->from->depth = 0;
		g_ptr_array_set_size(path, start);
	}
}

GPtrArray *graph_take_cycles(Graph *graph)
{
	GPtrArray *cycles = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);

	for_each_item(struct node *, node, graph->nodes) {
		node->exhausted = false;
		node->next = 0;
		take_short_cycles(graph, node, cycles);
	}
	for_each_item(struct node *, node, graph->nodes)
		walk(node, cycles);
	return cycles;
}
