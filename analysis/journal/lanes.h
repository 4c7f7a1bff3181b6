/*
 * Merges queues of timed entries. A lane keeps the order in which it was filled, whatever the times
 * say, so merging costs next to nothing while one thread runs, and never puts an exit before its
 * entry.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef void LaneReader(void *owner, const void *entry);

/* Each entry begins with its time, a uint64_t. */
typedef struct {
	size_t entry_size;
	LaneReader *read;
	void *owner;
	unsigned rank; /* At equal times, the lowest goes first. */
	char *entries;
	size_t first;
	size_t count;
	size_t room;
} Lane;

/* Returns room for one more entry. */
void *lane_append(Lane *lane);

static inline bool lane_is_empty(const Lane *lane)
{
	return lane->first == lane->count;
}

void lane_clear(Lane *lane);

/* Has the entries up to the time @last read, and returns how many they were. Reorders @lanes. */
size_t lanes_merge(Lane **lanes, size_t count, uint64_t last);
