/*
 * Holds one image's heap while its events are being read. It keeps the live blocks and the figures
 * of each stack, so its size follows the program's heap and not the length of the trace.
 *
 * A block may be freed by another thread, and its address reused by a third. So operations wait in
 * a queue for each thread until a watermark comes, and are then merged by time. A watermark costs
 * only as much as the operations that it releases.
 */
#pragma once

#include "analysis/profile/merge-queue.h"
#include "analysis/subjects/heap/heap-curve.h"
#include "analysis/subjects/heap/heap-profile.h"
#include "analysis/subjects/heap/sampled-peak.h"
#include "weft/heap-live.h"
#include "weft/heap.h"

/* A lock, or all locks with one init site, together with the site that took it. */
typedef struct {
	struct lock_identity lock; /* The one of those locks that was seen last. */
	uint32_t site;
	GHashTable *stacks; /* The BlockSums of each stack that allocated during the hold. */
} HeapHold;

typedef struct {
	uint32_t stack; /* It is used only as the key in HeapHold.stacks. */
	Sum count;
	Sum bytes;
} BlockSums;

/* An allocation, a free, or the undoing of a free by a realloc that failed. */
typedef struct {
	uint64_t time;
	uint64_t address;
	uint64_t size;
	HeapHold *hold;
	uint32_t stack;
	int32_t tid;
	uint8_t type;
	uint8_t flags;
} HeapOp;

/* A classic realloc is logged afterwards, so another thread's allocation can overtake its free. */
#define HEAP_FREE_MAY_LAG (1 << 7)

/* The operation is about a block whose allocation is not in the trace, and has its stack and size.
 */
#define HEAP_EARLIER (1 << 6)

typedef struct {
	uint32_t stack;
	Sum figures[HEAP_FIGURES];
	double recorded_bytes; /* The sizes of its live blocks, without their weights. */
	uint64_t peaks_seen;   /* The value of HeapPeak.rises when this stack last changed. */
	PeakPart peak_parts[PEAK_HALVES];
	uint64_t smallest;
	uint64_t largest;
	BlockSums live;
	struct heap_history history;

	/* The rest is for earlier-blocks.c. */
	BlockSums earlier;  /* The part of @live whose allocations are not in the trace. */
	Sum offset;         /* What @recorded_bytes and the part of the peak lack. */
	bool is_listed;     /* The summary had an entry for this stack. */
	bool lacks_history; /* It had live blocks then, but no entry. */
} HeapStackStats;

typedef struct {
	HeapStackStats *stats;
	uint64_t size;
	uint64_t time;
	float weight;             /* The number of blocks that it stands for. */
	bool awaits_earlier_free; /* The previous block at this address has yet to be freed. */
	uint8_t halves;           /* The halves of the samples that it is in. */
} HeapBlock;

typedef struct {
	double proven;  /* The highest total size of the recorded blocks. */
	uint64_t rises; /* How often @proven has risen. */
	uint64_t time;
	SampledPeak *sampled;    /* It is NULL until the first sample. */
	uint64_t likeliest_time; /* When the upper bound from the samples was highest. */

	/* heap_close() sets these to the best estimate and its 95% range. */
	double value;
	double deviation;
	double low;
	double high;
} HeapPeak;

/* The blocks whose allocations are not in the trace. See earlier-blocks.c. */
typedef struct {
	uint32_t epoch;
	uint32_t until_epoch; /* They are the blocks of the epochs before this one. */
	uint64_t first_epoch_time;
	bool are_known;    /* The trace has the image's start, or a summary has been applied. */
	bool is_partial;   /* The summary itself lacks the blocks from before some time. */
	bool lacks_events; /* The next summary has to replace all that is known. */
	bool is_sampled;
	Sum offset;      /* The sum of the stacks' offsets. */
	double change;   /* By how much their bytes have changed the heap's levels. */
	GArray *summary; /* The struct heap_live entries of the parts so far. */
	uint64_t next_part;
} EarlierBlocks;

typedef struct Heap {
	Image *image;
	GHashTable *queues;  /* Each thread's Queue of operations that wait for a watermark. */
	Queue *latest_queue; /* The queue of @latest_tid, which was added to last, or NULL. */
	int32_t latest_tid;
	unsigned queues_made;
	size_t queued;
	GHashTable *blocks;       /* By address. */
	GHashTable *lttng_blocks; /* The addresses of liblttng-ust's own, which count nowhere. */
	GHashTable *stack_stats;  /* By stack id. */
	GTree *large_blocks;      /* Their addresses, or NULL. See pool-memory.c. */
	uint64_t pools; /* How many have been found, less the frees that are put down to them. */
	GHashTable *holds;
	GHashTable *threads;
	BlockSums sizes[HEAP_SIZE_CLASSES];
	Sum live;
	double recorded_bytes; /* The sizes of the live blocks, without their weights. */
	HeapPeak peak;
	Curve curve;
	uint64_t interval;
	uint64_t unknown_frees;
	uint64_t gap_until; /* Blocks from before this time may have lost their frees. */
	bool had_gap;       /* There was a gap, but a summary has said what was live after it. */
	bool recorded;
	EarlierBlocks earlier;
	uint64_t history_from; /* When the stacks' histories begin, or 0 if the curve says it. */
	uint64_t closed_at;
} Heap;

Heap *heap_of(Image *image);
void heap_free(void *state);
void heap_add(Heap *heap, const HeapOp *op);
void heap_release(Heap *heap, uint64_t watermark);

/* Returns where the thread's latest allocation is kept, for spotting classic temporary blocks. */
uint64_t *heap_latest_allocation(Heap *heap, int32_t tid);

/* Applies the remaining operations, and completes the peak and the curve. */
void heap_close(Heap *heap, uint64_t time);

/* Adds a block to the live heap, or with a @sign of -1 removes it. @blocks is not changed. */
void heap_change_live(Heap *heap, uint64_t time, const HeapBlock *block, int sign);

/* Does the same, except for the number of blocks and the variance in the stack's @live. */
void heap_change_level(Heap *heap, uint64_t time, const HeapBlock *block, int sign);

/* Returns the time since the stacks' histories began. */
static inline uint64_t heap_age(const Heap *heap, uint64_t time)
{
	return time - MIN(time, heap->history_from ?: heap->curve.from);
}

/* Adds a block that stands for @weight blocks. */
void heap_count_block(Sum *count, Sum *bytes, uint64_t size, double weight);

static inline Estimate sum_estimate(Sum sum)
{
	return (Estimate){ sum.value > 0 ? (uint64_t)MIN(sum.value + 0.5, 0x1p63) : 0,
			   MAX(sum.variance, 0) };
}

static inline uint64_t round_bytes(double bytes)
{
	return sum_estimate((Sum){ bytes, 0 }).value;
}

/* earlier-blocks.c */

Handler earlier_blocks_begin_epoch, earlier_blocks_read_summary, earlier_blocks_read_releases;
void earlier_blocks_apply(Heap *heap, const HeapOp *op);
void earlier_blocks_close(Heap *heap);

/* With --from, --thread or a span, only the blocks allocated within the selection count. */
bool earlier_blocks_are_wanted(const Heap *heap);

/* pool-memory.c */

void pool_memory_add_block(Heap *heap, uint64_t address, uint64_t size);
void pool_memory_remove_block(Heap *heap, uint64_t address);

/* Returns the address of the live block that the allocation @op lies inside, or 0. */
uint64_t pool_memory_find(Heap *heap, const HeapOp *op);

/* heap-peak.c */

/* Chooses the halves of the samples for the block that @sample allocates. */
unsigned heap_peak_assign(Heap *heap, const HeapOp *sample);

/* Call it after the heap's totals have gained the block, or with a @sign of -1 have lost it. */
void heap_peak_update(Heap *heap, uint64_t time, const HeapBlock *block, int sign);

void heap_peak_close(Heap *heap, uint64_t time);

extern const NamedHandler heap_handlers[];
extern const NamedClassicHandler heap_classic_handlers[];

/* Names the stacks of a closed heap, and merges their figures into the profile. */
void heap_rows_add(Heap *heap);

/* heap-locks.c */

GHashTable *heap_holds_new(void);
HeapHold *heap_hold(Heap *heap, const struct lock_identity *lock, uint32_t site);
void heap_locks_add(Heap *heap);
void heap_locks_finish(Profile *profile);

/* Whether the C or C++ runtime allocates at this stack for its own use. */
bool stack_allocates_for_runtime(const Stack *stack);
