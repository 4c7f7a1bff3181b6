/* The result of the heap subject, with named stacks. Each total is the sum of the rows' figures. */
#pragma once

#include "analysis/subjects/locks/lock-profile.h"

typedef enum {
	HEAP_COUNT,
	HEAP_BYTES,
	HEAP_TEMPORARY_COUNT, /* Blocks that their thread freed before it allocated again. */
	HEAP_PEAK_BYTES,
	/* A block that is live at the end is in one of these three pairs of a count and bytes. */
	HEAP_LIVE_COUNT,
	HEAP_LIVE_BYTES,
	HEAP_RUNTIME_COUNT, /* The C and C++ runtimes keep these for themselves. */
	HEAP_RUNTIME_BYTES,
	HEAP_UNCERTAIN_COUNT, /* Their frees may have been lost. */
	HEAP_UNCERTAIN_BYTES,
	HEAP_FIGURES
} HeapFigure;

typedef struct {
	const Stack *stack;
	Estimate figures[HEAP_FIGURES];
	uint64_t smallest;
	uint64_t largest;
} HeapRow;

typedef struct {
	const Stack *stack;
	Estimate count;
	Estimate bytes;
} HeapStackAmount;

/* The allocations that were made while one lock was the innermost that their thread held. */
typedef struct HeapUnderLock {
	const Process *process;
	const char *lock;
	enum lock_kind kind;
	Estimate count;
	Estimate bytes;
	GPtrArray *stacks; /* The stack with the most allocations comes first. */
} HeapUnderLock;

typedef struct {
	const Process *process;
	Estimate figures[HEAP_FIGURES]; /* The peak is that of this process alone. */
	bool exited;
	bool began_earlier; /* It has blocks from before the trace. */
	bool lacks_start;   /* It has blocks that the trace does not know of. */
	bool sampled;
	bool has_gap; /* Events are missing, so what was live at the end is unknown. */
} HeapProcess;

/* A stack of one process, whose live bytes keep growing, or rose once and have stayed. */
typedef struct {
	const HeapProcess *process;
	const Stack *stack;
	Estimate live;
	uint64_t bytes_per_hour; /* It is 0 unless they keep growing. */
	uint64_t lasted_ns;      /* For how long they have grown, or have stayed. */
} HeapGrowth;

/* Class N has the blocks of more than 2^(N-1) bytes, and at most 2^N. */
#define HEAP_SIZE_CLASSES 64

typedef struct HeapProfile {
	Estimate totals[HEAP_FIGURES];
	GPtrArray *rows;  /* The row with the most allocations comes first. */
	GPtrArray *locks; /* The HeapUnderLock of each lock, in the same order. */
	/* The process with the peak comes first, then the rest by their peaks. */
	GPtrArray *processes;
	GPtrArray *growing;     /* Of HeapGrowth, the fastest first. */
	GPtrArray *settled;     /* Of HeapGrowth, the largest first. */
	Estimate earlier_bytes; /* The part of the live bytes whose allocation is not in the trace.
				 */
	struct {
		Estimate count;
		Estimate bytes;
	} sizes[HEAP_SIZE_CLASSES];

	/* The peak and the curve are the first process's. Times count from the trace's start. */
	uint64_t peak_ns;
	uint64_t peak_low; /* The range that holds the true peak, 19 times in 20. */
	uint64_t peak_high;
	uint64_t peak_proven; /* The highest total size of the recorded blocks in any process. */
	uint64_t curve_from_ns;
	uint64_t curve_step_ns;
	GArray *curve; /* The most bytes that were live in each step of time, as uint64_t. */

	uint64_t interval; /* The mean bytes between samples; 0 if every allocation was recorded. */
	uint64_t unknown_frees;
	bool exited;        /* If not, what is live at the end may yet have been freed. */
	bool has_gap;       /* Events are missing in at least one process. */
	bool had_gap;       /* The same, but what is live at the end may be known all the same. */
	bool lacks_summary; /* The trace lacks the start of a process, and a summary of its heap. */

	/* Only the files of this folder use the rest. */
	unsigned sampled_processes;
	GHashTable *rows_by_stack;
	GPtrArray *named_holds;    /* See struct named_hold in heap-locks.c. */
	GPtrArray *holder_details; /* It owns the HeapUnderLock of each holder. */
} HeapProfile;

extern const Subject heap_subject;
extern const Metric alloc_count_metric, alloc_bytes_metric, peak_bytes_metric, live_bytes_metric;
extern const Report heap_report;
extern const Pane heap_panes[];

/* What a holder allocated while it held the lock. The data is a HeapUnderLock. */
extern const DetailKind heap_allocated_detail;

/* Returns NULL if the heap was not recorded. */
static inline HeapProfile *heap_profile(const Profile *profile)
{
	return profile_result(profile, &heap_subject);
}

void heap_write_json(struct JsonWriter *out, struct json_object *root);

/* These two write a HeapUnderLock beneath its holder. */
void heap_write_allocated(const struct TextWriter *out, const void *under_lock);
struct json_object *heap_convert_allocated(struct JsonWriter *out, const void *under_lock);

/* Whether the peak's range reaches so much further up than down that one margin would mislead. */
static inline bool heap_peak_is_asymmetric(const HeapProfile *heap)
{
	uint64_t value = heap->totals[HEAP_PEAK_BYTES].value;

	return heap->peak_high - value > MAX(2 * (value - heap->peak_low), value / 4);
}

/* What was allocated or freed in a gap is unknown, so the live figures are only lower bounds. */
static inline bool heap_figure_is_unknown(HeapFigure figure, bool has_gap)
{
	return has_gap && (figure == HEAP_LIVE_COUNT || figure == HEAP_LIVE_BYTES);
}

/* Returns a text such as "1.2 MiB a minute", with the shortest time that gives a kibibyte. */
char *heap_format_rate(uint64_t bytes_per_hour, bool is_estimate);

/* Returns the rows in which @figure is not zero, the largest first. */
GPtrArray *heap_rank(const HeapProfile *heap, HeapFigure figure);
