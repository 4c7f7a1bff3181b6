#include "analysis/profile/merge-queue.h"

#include <string.h>

#define ROOM_MIN 8

void *queue_append(Queue *queue)
{
	if (queue->count == queue->room && queue->first > queue->room / 2) {
		queue->count -= queue->first;
		memmove(queue->entries, queue->entries + queue->first * queue->entry_size,
			queue->count * queue->entry_size);
		queue->first = 0;
	} else if (queue->count == queue->room) {
		queue->room = MAX(ROOM_MIN, 2 * queue->room);
		queue->entries = g_realloc_n(queue->entries, queue->room, queue->entry_size);
	}
	return queue->entries + queue->count++ * queue->entry_size;
}

void queue_clear(Queue *queue)
{
	g_clear_pointer(&queue->entries, g_free);
	queue->first = queue->count = queue->room = 0;
}

static const uint64_t *head_of(const Queue *queue)
{
	return (const uint64_t *)(queue->entries + queue->first * queue->entry_size);
}

static bool is_due(const Queue *queue, uint64_t last)
{
	return !queue_is_empty(queue) && *head_of(queue) <= last;
}

static bool goes_before(const Queue *a, const Queue *b)
{
	return *head_of(a) != *head_of(b) ? *head_of(a) < *head_of(b) : a->rank < b->rank;
}

static void sift_down(Queue **heap, size_t count, size_t at)
{
	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		Queue *parent = heap[at];

		child += child + 1 < count && goes_before(heap[child + 1], heap[child]);
		if (!goes_before(heap[child], parent))
			return;
		heap[at] = heap[child];
		heap[child] = parent;
	}
}

size_t queues_merge(Queue **queues, size_t count, uint64_t last)
{
	size_t due = 0;
	size_t read = 0;

	for (size_t i = 0; i < count; i++) {
		if (is_due(queues[i], last))
			queues[due++] = queues[i];
	}
	for (size_t i = due / 2; i-- > 0;)
		sift_down(queues, due, i);
	for (; due; read++) {
		Queue *queue = queues[0];

		queue->read(queue->owner, head_of(queue));
		if (++queue->first == queue->count)
			queue->first = queue->count = 0;
		if (!is_due(queue, last))
			queues[0] = queues[--due];
		sift_down(queues, due, 0);
	}
	return read;
}
