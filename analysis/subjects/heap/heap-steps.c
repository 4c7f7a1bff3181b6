#include "analysis/subjects/heap/heap-steps.h"

/* A trace whose watermarks were not enabled, or were lost, must not be held whole. */
#define STEPS_MAX (1 << 22)

struct HeapSteps {
	Queue model;        /* What a thread's new queue looks like. */
	GHashTable *queues; /* By tid. Empty ones are dropped. */
	Queue *latest;      /* The one that was last added to, or NULL. */
	int32_t latest_tid;
	size_t count;
};

static void free_queue(void *queue)
{
	queue_clear(queue);
	g_free(queue);
}

HeapSteps *heap_steps_new(QueueReader *take, void *owner)
{
	HeapSteps *steps = g_new(HeapSteps, 1);

	*steps = (HeapSteps){
		.model = { .entry_size = sizeof(HeapStep), .read = take, .owner = owner },
		.queues = g_hash_table_new_full(NULL, NULL, NULL, free_queue),
	};
	return steps;
}

void heap_steps_free(HeapSteps *steps)
{
	g_hash_table_unref(steps->queues);
	g_free(steps);
}

static Queue *get_queue(HeapSteps *steps, int32_t tid)
{
	Queue *queue = g_hash_table_lookup(steps->queues, GINT_TO_POINTER(tid));

	if (!queue) {
		steps->model.rank++;
		queue = g_memdup2(&steps->model, sizeof *queue);
		g_hash_table_insert(steps->queues, GINT_TO_POINTER(tid), queue);
	}
	return queue;
}

void heap_steps_add(HeapSteps *steps, const HeapStep *step)
{
	if (!steps->latest || steps->latest_tid != step->tid)
		steps->latest = get_queue(steps, step->tid);
	steps->latest_tid = step->tid;
	*(HeapStep *)queue_append(steps->latest) = *step;
	if (++steps->count >= STEPS_MAX)
		heap_steps_release(steps, UINT64_MAX);
}

static void list_queue(G_GNUC_UNUSED void *tid, void *queue, void *list)
{
	g_ptr_array_add(list, queue);
}

/* The latest queue keeps its memory, as a program with one busy thread would only regrow it. */
static gboolean is_unused(G_GNUC_UNUSED void *tid, void *queue, void *latest)
{
	return queue != latest && queue_is_empty(queue);
}

void heap_steps_release(HeapSteps *steps, uint64_t last)
{
	g_autoptr(GPtrArray) queues = g_ptr_array_new();

	g_hash_table_foreach(steps->queues, list_queue, queues);
	steps->count -= queues_merge((Queue **)queues->pdata, queues->len, last);
	g_hash_table_foreach_remove(steps->queues, is_unused, steps->latest);
}
