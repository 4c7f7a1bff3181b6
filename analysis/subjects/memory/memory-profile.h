/*
 * The result of the memory subject: how much of each process was resident, at its peak and at its
 * end, and whose those pages were. Sizes are in bytes, and times count from the trace's start.
 */
#pragma once

#include "analysis/profile/subject.h"
#include "weft/memory.h"

/* Each resident page is in exactly one of these. */
typedef enum {
	PART_HEAP,
	PART_ALLOCATOR,
	/* It takes the place of PART_ALLOCATOR where some live blocks are not known. */
	PART_OTHER_HEAP,
	PART_MAPPINGS,
	PART_OLDER_MAPPINGS,
	PART_STACKS,
	PART_DATA,
	PART_FILES,
	PART_SHARED,
	PART_UNEXPLAINED,
	PART_WEFT, /* It is the last, and no total includes it. */
	MEMORY_PARTS
} MemoryPart;

typedef struct {
	const char *key; /* In JSON. */
	const char *name;
	const char *meaning;
} MemoryPartName;

extern const MemoryPartName memory_part_names[MEMORY_PARTS];

typedef struct {
	uint64_t resident;
	uint64_t reserved; /* The size of its addresses, whether they were touched or not. */
} MemorySize;

/* What one stack has mapped, of one kind. */
typedef struct {
	const Stack *stack;
	const char *kind; /* It is "anonymous", "file" or "shared". */
	MemorySize size;
	bool is_own; /* It is a share of PART_MAPPINGS. */
} MappingRow;

/* A process at its peak, or at its end. */
typedef struct {
	uint64_t time_ns;
	uint64_t kernel_size; /* The figure that top(1) or time(1) would show. */
	uint64_t size;        /* It leaves out weft's share, unless the pages were never read. */
	bool has_parts;       /* If not, the rest is zero. */
	uint64_t read_ns;     /* When the pages were read. */
	MemorySize parts[MEMORY_PARTS];
	double heap_variance;
	int64_t unread;  /* @size less the sum of the parts, because the size had changed. */
	GPtrArray *rows; /* The most resident comes first. Only the first process has rows. */
} MemoryMoment;

typedef enum {
	MEMORY_END_EXIT,
	MEMORY_END_EXEC,
	MEMORY_END_KILLED, /* It ended without calling exit(), so most likely by a signal. */
	MEMORY_END_RUNNING,
	MEMORY_END_UNKNOWN,
} MemoryEnd;

typedef struct {
	const Process *process;
	MemoryMoment peak;
	MemoryMoment end;
	MemoryEnd how_ended;
	uint64_t earlier_peak; /* A higher peak from before the recorded time, or 0. */
	uint64_t swapped;      /* The most that was swapped out. */
	uint64_t mapped_peak;
} MemoryProcess;

typedef struct {
	GPtrArray *processes; /* The one with the highest resident peak comes first. */

	/* The first process's resident size: the highest in each step of time, as uint64_t. */
	GArray *curve;
	uint64_t curve_from_ns;
	uint64_t curve_step_ns;

	/* The process whose own calls had the most mapped at one time. The largest row is first. */
	const MemoryProcess *most_mapped;
	uint64_t mapped_peak_ns;
	GPtrArray *mapped_rows;
	bool lacks_mappings; /* Some were made before the recorded time. */
	bool has_gap;
} MemoryProfile;

extern const Subject memory_subject;
extern const Metric mapped_bytes_metric;
extern const Report memory_report;

/* Returns NULL if the memory was not recorded. */
static inline MemoryProfile *memory_profile(const Profile *profile)
{
	return profile_result(profile, &memory_subject);
}

static inline const MemoryProcess *memory_largest_process(const MemoryProfile *memory)
{
	return memory->processes->pdata[0];
}

/* Fills @order with the parts before PART_UNEXPLAINED, the largest first. */
void memory_rank_parts(const MemoryMoment *moment, MemoryPart order[PART_UNEXPLAINED]);

void memory_write_json(struct JsonWriter *out, struct json_object *root);
