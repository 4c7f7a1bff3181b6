#include "analysis/journal/lanes.h"

#include <string.h>

#define ROOM_MIN 8

void *lane_append(Lane *lane)
{
	if (lane->count == lane->room && lane->first > lane->room / 2) {
		lane->count -= lane->first;
		memmove(lane->entries, lane->entries + lane->first * lane->entry_size,
			lane->count * lane->entry_size);
		lane->first = 0;
	} else if (lane->count == lane->room) {
		lane->room = MAX(ROOM_MIN, 2 * lane->room);
		lane->entries = g_realloc_n(lane->entries, lane->room, lane->entry_size);
	}
	return lane->entries + lane->count++ * lane->entry_size;
}

void lane_clear(Lane *lane)
{
	g_clear_pointer(&lane->entries, g_free);
	lane->first = lane->count = lane->room = 0;
}

static const uint64_t *head_of(const Lane *lane)
{
	return (const uint64_t *)(lane->entries + lane->first * lane->entry_size);
}

static bool is_due(const Lane *lane, uint64_t last)
{
	return !lane_is_empty(lane) && *head_of(lane) <= last;
}

static bool goes_before(const Lane *a, const Lane *b)
{
	return *head_of(a) != *head_of(b) ? *head_of(a) < *head_of(b) : a->rank < b->rank;
}

static void sift_down(Lane **heap, size_t count, size_t at)
{
	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		Lane *parent = heap[at];

		child += child + 1 < count && goes_before(heap[child + 1], heap[child]);
		if (!goes_before(heap[child], parent))
			return;
		heap[at] = heap[child];
		heap[child] = parent;
	}
}

size_t lanes_merge(Lane **lanes, size_t count, uint64_t last)
{
	size_t due = 0;
	size_t read = 0;

	for (size_t i = 0; i < count; i++) {
		if (is_due(lanes[i], last))
			lanes[due++] = lanes[i];
	}
	for (size_t i = due / 2; i-- > 0;)
		sift_down(lanes, due, i);
	for (; due; read++) {
		Lane *lane = lanes[0];

		lane->read(lane->owner, head_of(lane));
		if (++lane->first == lane->count)
			lane->first = lane->count = 0;
		if (!is_due(lane, last))
			lanes[0] = lanes[--due];
		sift_down(lanes, due, 0);
	}
	return read;
}
