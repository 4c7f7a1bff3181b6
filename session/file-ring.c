#include "session/file-ring.h"

#include "session/channel.h"

#define FILES_MIN 2
#define FILES_MAX 8

/* Each file has an index, which takes a page and less than one in this many parts of its size. */
#define INDEX_PARTS 32
#define PAGE 4096

#define FILE_COST_MIN (FILE_RING_FILE_SIZE_MIN + 2 * PAGE)

/* The application's events have their own channel. */
static uint64_t count_rings(const Plan *plan)
{
	return channel_cpu_count() * (plan->events ? 2 : 1);
}

static uint64_t metadata_size(void)
{
	return 2 * plan_empty_trace_size();
}

uint64_t file_ring_size_min(const Plan *plan)
{
	return 2 * (metadata_size() + count_rings(plan) * FILES_MIN * FILE_COST_MIN);
}

FileRing file_ring_of(const Plan *plan)
{
	uint64_t size = MAX(plan->disk_bytes, file_ring_size_min(plan));
	uint64_t ring_size = (size / 2 - metadata_size()) / count_rings(plan);
	uint64_t files = MIN(ring_size / FILE_COST_MIN, FILES_MAX);
	uint64_t file_size = ring_size / files - PAGE;

	return (FileRing){ files, (file_size - file_size / INDEX_PARTS) / PAGE * PAGE };
}
