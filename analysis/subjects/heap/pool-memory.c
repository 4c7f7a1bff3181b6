/*
 * A pool may take its memory from malloc() in advance, outside the functions that were patched.
 * Once one of the pool's blocks turns up inside that memory, it stops counting as a block itself.
 */
#include "analysis/subjects/heap/heap.h"

/* Smaller blocks are not taken for a pool's memory, which keeps the tree small. */
#define POOL_SIZE_MIN 1024

static int compare_addresses(const void *first, const void *second)
{
	return (first > second) - (first < second);
}

void pool_memory_add_block(Heap *heap, uint64_t address, uint64_t size)
{
	if (size < POOL_SIZE_MIN || !heap->image->profile->has_patched_allocator)
		return;
	if (!heap->large_blocks)
		heap->large_blocks = g_tree_new(compare_addresses);
	g_tree_insert(heap->large_blocks, GSIZE_TO_POINTER(address), NULL);
}

void pool_memory_remove_block(Heap *heap, uint64_t address)
{
	if (heap->large_blocks)
		g_tree_remove(heap->large_blocks, GSIZE_TO_POINTER(address));
}

uint64_t pool_memory_find(Heap *heap, const HeapOp *op)
{
	if (!heap->large_blocks)
		return 0;

	GTreeNode *after = g_tree_upper_bound(heap->large_blocks, GSIZE_TO_POINTER(op->address));
	GTreeNode *node =
		after ? g_tree_node_previous(after) : g_tree_node_last(heap->large_blocks);
	void *start = node ? g_tree_node_key(node) : NULL;
	const HeapBlock *block = node ? g_hash_table_lookup(heap->blocks, start) : NULL;

	if (!block || op->size >= block->size ||
	    op->address - GPOINTER_TO_SIZE(start) > block->size - MAX(op->size, 1))
		return 0;
	return GPOINTER_TO_SIZE(start);
}
