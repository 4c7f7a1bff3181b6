/*
 * Merges queues of entries by their times.
 *
 * The entries of one queue stay in the order in which they were added, whatever their times say. So
 * merging costs almost nothing while only one thread runs, and a function's exit never comes before
 * its entry.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef void QueueReader(void *owner, const void *entry);

/* Each entry must begin with its time, as a uint64_t. */
typedef struct {
	size_t entry_size;
	QueueReader *read;
	void *owner;
	unsigned rank; /* When times are equal, the queue with the lowest rank goes first. */
	char *entries;
	size_t first;
	size_t count;
	size_t room;
} Queue;

/* Adds an entry, and returns it for the caller to fill in. */
void *queue_append(Queue *queue);

static inline bool queue_is_empty(const Queue *queue)
{
	return queue->first == queue->count;
}

void queue_clear(Queue *queue);

/*
 * Passes each entry up to the time @last to its queue's reader, and returns how many there were. It
 * changes the order of @queues.
 */
size_t queues_merge(Queue **queues, size_t count, uint64_t last);
