/*
 * Holds one image's memory while its events are being read. A list of pages means something only
 * next to the mappings and heap blocks of its moment. So calls, sizes and lists wait for a
 * watermark, and are then applied in the order of their times.
 */
#pragma once

#include "analysis/subjects/heap/heap-curve.h"
#include "analysis/subjects/memory/page-owners.h"

typedef struct {
	uint64_t time;
	enum {
		STEP_CALL,
		STEP_SIZE,
		STEP_PAGES
	} type;
	int32_t tid;
	union {
		struct mapping_entry call;
		struct resident_size size;
		GArray *regions; /* The step owns them. */
	};
} MemoryStep;

/* The highest sizes so far. With --from, they start again there. */
typedef struct {
	uint64_t kernel_size;
	uint64_t time;
	uint64_t listed_size;  /* The highest in a list, with weft's share. */
	uint64_t program_size; /* The highest in a list, without it. */
	uint64_t earlier_size; /* The kernel's peak when the recorded time began. */
	uint64_t swapped;
	PageOwners *owners;
} ResidentPeak;

typedef struct {
	Image *image;
	GArray *steps;
	GHashTable *open_lists; /* The lists whose last block has yet to come, by thread. */
	enum memory_origin origin;
	uint64_t first_epoch;
	bool has_gap;
	bool is_leaving; /* The process has begun to exit or to exec. */

	MappingTable mappings;
	ResidentPeak peak;
	Curve curve;
	struct resident_size size; /* The latest, as is @owners. */
	uint64_t size_time;
	PageOwners *owners;
} ImageMemory;

ImageMemory *image_memory_of(Image *image);
void image_memory_free(void *state);
void image_memory_add(ImageMemory *memory, const MemoryStep *step);

/* Applies the steps before @watermark. It moves the heap on to the time of each list. */
void image_memory_release(ImageMemory *memory, uint64_t watermark);

/* Whether the process had been running for a while when the trace first saw it. */
static inline bool image_memory_began_late(const ImageMemory *memory)
{
	return memory->origin == MEMORY_FROM_ATTACH || memory->first_epoch > 1;
}

/* memory-events.c */

extern const NamedHandler memory_handlers[];
GHashTable *memory_open_lists_new(void);

/* memory-rows.c */

/* Names the stacks of an image that has ended at @time, and merges it into the profile. */
void memory_rows_add(ImageMemory *memory, uint64_t time);
