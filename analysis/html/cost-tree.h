/* Merges stacks by the names of their functions, into a flame graph and a list of functions. */
#pragma once

#include "analysis/profile/metric.h"

typedef struct {
	char *name;
	/* The line with the most cost of its own. If none has any, the most with its callees. */
	const struct CostLine *line;
	uint64_t self;
	uint64_t total;
	uint64_t last_visit; /* The last stack that was counted, so that recursion counts once. */
} CostFunction;

/* One line of a function. */
typedef struct CostLine {
	const Frame *frame;
	CostFunction *function;
	uint64_t self;
	uint64_t total;
} CostLine;

/* A box of the flame graph: one function, reached by one path. */
typedef struct CostNode {
	struct CostNode *parent;
	const CostFunction *function;
	const Frame *frame;
	unsigned depth;
	unsigned
		position; /* Its position in the page's list. The root and unlisted nodes have 0. */
	unsigned owner;   /* How many callers up the function is whose own cost @self is. */
	uint64_t self;
	uint64_t total;
} CostNode;

typedef struct {
	const Metric *metric;
	bool all_frames;
	GPtrArray *functions;
	GPtrArray *nodes; /* It does not have the root. */
	CostNode root;
	uint64_t visits; /* The number of stacks so far. */
	GHashTable *by_frame;
	GHashTable *by_name;
	GHashTable *by_path;
} CostTree;

CostTree *cost_tree_new(const Metric *metric, bool all_frames);
void cost_tree_free(CostTree *tree);

/* Its last argument is the tree. */
CostVisitor cost_tree_add;

/*
 * Sorts the nodes with the largest first, and a parent before its children. Gives the first @limit
 * their positions, starting at 1, and returns their number.
 */
unsigned cost_tree_list(CostTree *tree, unsigned limit);

/* Returns the deepest listed node on the stack's path. Sets *@is_whole if the stack ends there. */
const CostNode *cost_tree_find(const CostTree *tree, const Stack *stack, bool *is_whole);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(CostTree, cost_tree_free)
