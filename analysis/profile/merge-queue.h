/*
 * Merges queues of timed entries. Each keeps the order in which it was filled, whatever the times
 * say, so merging costs next to nothing while one thread runs, and never puts an exit before its
 * entry.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef void QueueReader(void *owner, const void *entry);

/* Each entry begins with its time, a uint64_t. */
typedef struct {
	size_t entry_size;
	QueueReader *read;
	void *owner;
	unsigned rank; /* At equal times, the lowest goes first. */
	char *entries;
	size_t first;
	size_t count;
	size_t room;
} Queue;

/* Returns room for one more entry. */
void *queue_append(Queue *queue);

static inline bool queue_is_empty(const Queue *queue)
{
	return queue->first == queue->count;
}

void queue_clear(Queue *queue);

/* Has the entries up to the time @last read, and returns how many they were. Reorders @queues. */
size_t queues_merge(Queue **queues, size_t count, uint64_t last);
