/* Finds cycles in a directed graph, such as threads that wait for each other, or lock orders. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct Graph Graph;

Graph *graph_new(void);
void graph_free(Graph *graph);

/* Nodes are any numbers. An edge may lead back to its own node. */
void graph_add(Graph *graph, uint64_t from, uint64_t to, void *label);

/*
 * Removes the cycles one by one, starting with those of one or two edges, so that no edge is in two
 * of them. Returns an array that has, for each cycle, an array of its labels in order. More edges
 * may be added afterwards.
 */
GPtrArray *graph_take_cycles(Graph *graph);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Graph, graph_free)
