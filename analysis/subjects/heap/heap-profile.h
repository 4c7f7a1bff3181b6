/* What a trace says of the heap, with names. Each total is the sum of its stacks' figures. */
#pragma once

#include "analysis/subjects/locks/lock-profile.h"

typedef enum {
	HEAP_COUNT,
	HEAP_BYTES,
	HEAP_TEMPORARY_COUNT, /* Freed by their thread before it allocated again. */
	HEAP_PEAK_BYTES,
	/* What was live at the end is one of these three. Each has its bytes next. */
	HEAP_LIVE_COUNT,
	HEAP_LIVE_BYTES,
	HEAP_RUNTIME_COUNT, /* The C and C++ runtimes keep them for themselves. */
	HEAP_RUNTIME_BYTES,
	HEAP_DOUBTFUL_COUNT, /* Their frees may have been lost. */
	HEAP_DOUBTFUL_BYTES,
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
} HeapShare;

/* The allocations that were made while one lock was the innermost that their thread held. */
typedef struct HeapUnderLock {
	const Process *process;
	const char *lock;
	enum lock_kind kind;
	Estimate count;
	Estimate bytes;
	GPtrArray *shares; /* The most allocations first. */
} HeapUnderLock;

typedef struct {
	const Process *process;
	Estimate figures[HEAP_FIGURES]; /* With its own peak. */
	bool exited;
	bool sampled;
	bool has_gap; /* Events are missing, so what was live at the end is unknown. */
} HeapProcess;

/* Class N has the blocks of more than 2^(N-1) bytes, and at most 2^N. */
#define HEAP_SIZE_CLASSES 64

typedef struct HeapProfile {
	Estimate totals[HEAP_FIGURES];
	GPtrArray *rows;      /* The most allocations first. */
	GPtrArray *locks;     /* Of HeapUnderLock, likewise. */
	GPtrArray *processes; /* The one with the peak, and then the highest peak first. */
	struct {
		Estimate count;
		Estimate bytes;
	} sizes[HEAP_SIZE_CLASSES];

	/* The peak and the curve are the first process's. Times count from the trace's start. */
	uint64_t peak_ns;
	uint64_t peak_low; /* The range that holds the true peak, 19 times in 20. */
	uint64_t peak_high;
	uint64_t peak_proven; /* The most that the recorded blocks came to, in any process. */
	uint64_t curve_from_ns;
	uint64_t curve_step_ns;
	GArray *curve; /* Of uint64_t: the most bytes that were live in each step. */

	uint64_t interval; /* The mean bytes between samples; 0 if every allocation was recorded. */
	uint64_t unknown_frees;
	bool exited;  /* If not, what is live at the end may yet have been freed. */
	bool has_gap; /* In any process. */

	/* For the heap's own files. */
	unsigned sampled_processes;
	GHashTable *rows_by_stack;
	GPtrArray *under_holds;
	GPtrArray *under_holders;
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
static inline bool heap_peak_is_lopsided(const HeapProfile *heap)
{
	uint64_t value = heap->totals[HEAP_PEAK_BYTES].value;

	return heap->peak_high - value > MAX(2 * (value - heap->peak_low), value / 4);
}

/* What was allocated or freed in a gap is unknown. The figure is then only a lower bound. */
static inline bool heap_figure_is_unknown(HeapFigure figure, bool has_gap)
{
	return has_gap && (figure == HEAP_LIVE_COUNT || figure == HEAP_LIVE_BYTES);
}

/* The rows that have any of this figure, the largest first. */
GPtrArray *heap_rank(const HeapProfile *heap, HeapFigure figure);
