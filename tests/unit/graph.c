/* The search for cycles among lock orders, checked against a transitive closure. */
#include "analysis/subjects/locks/graph.h"

#include <stdbool.h>

#include "tests/unit/seeded.h"

#define NODES 12

struct edge {
	unsigned from;
	unsigned to;
	bool remains;
};

static bool has_cycle(struct edge edges[NODES][NODES])
{
	bool reaches[NODES][NODES];
	bool found = false;

	for (unsigned i = 0; i < NODES * NODES; i++)
		reaches[i / NODES][i % NODES] = edges[i / NODES][i % NODES].remains;
	for (unsigned via = 0; via < NODES; via++) {
		for (unsigned i = 0; i < NODES * NODES; i++)
			reaches[i / NODES][i % NODES] |=
				reaches[i / NODES][via] && reaches[via][i % NODES];
	}
	for (unsigned i = 0; i < NODES; i++)
		found |= reaches[i][i];
	return found;
}

/* Each result is a real cycle, no two share an edge, and no cycle remains in the graph. */
static void test_takes_every_cycle(void)
{
	g_autoptr(GRand) random = seeded_new();
	unsigned long_cycles = 0;

	for (int round = 0; round < 3000; round++) {
		struct edge edges[NODES][NODES] = { 0 };
		g_autoptr(Graph) graph = graph_new();

		for (unsigned count = seeded_below(random, 40); count > 0; count--) {
			unsigned from = seeded_below(random, NODES);
			unsigned to = seeded_below(random, NODES);

			edges[from][to] = (struct edge){ from, to, true };
			graph_add(graph, from, to, &edges[from][to]);
		}

		g_autoptr(GPtrArray) cycles = graph_take_cycles(graph);

		for (unsigned i = 0; i < cycles->len; i++) {
			const GPtrArray *cycle = cycles->pdata[i];

			long_cycles += cycle->len > 2;
			for (unsigned j = 0; j < cycle->len; j++) {
				struct edge *edge = cycle->pdata[j];
				const struct edge *next = cycle->pdata[(j + 1) % cycle->len];

				g_assert_true(edge->remains);
				g_assert_cmpuint(edge->to, ==, next->from);
				edge->remains = false;
			}
		}
		g_assert_false(has_cycle(edges));
	}
	g_assert_cmpuint(long_cycles, >, 1000);
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/graph/takes-every-cycle", test_takes_every_cycle);
	return g_test_run();
}
