/*
 * One image's heap while its events are being read. It keeps the live blocks and an account for
 * each stack, so it is as large as the program's heap was, however long the trace.
 *
 * A block may be freed by another thread, and its address reused by a third, so steps wait for a
 * watermark and are then taken in the order of their times.
 */
#pragma once

#include "analysis/profile/subject.h"
#include "analysis/subjects/heap/heap-curve.h"
#include "analysis/subjects/heap/heap-profile.h"
#include "analysis/subjects/heap/heap-steps.h"
#include "analysis/subjects/heap/sampled-peak.h"
#include "weft/heap.h"

/* A lock, or all that were born alike, as taken at one site. */
typedef struct HeapHold {
	struct lock_identity lock; /* The latest of them. */
	uint32_t site;
	GHashTable *shares; /* Of HeapShareSums, by stack id. */
} HeapHold;

typedef struct {
	Sum count;
	Sum bytes;
} HeapShareSums;

/* A classic realloc is logged afterwards, so another thread's allocation can overtake its free. */
#define HEAP_FREE_MAY_LAG (1 << 7)

typedef struct {
	uint32_t stack;
	Sum figures[HEAP_FIGURES];
	double recorded_bytes; /* The sizes of its live blocks, without their weights. */
	uint64_t peaks_seen;
	PeakShare peak_shares[PEAK_HALVES];
	uint64_t smallest;
	uint64_t largest;
} HeapAccount;

typedef struct {
	HeapAccount *account;
	uint64_t size;
	uint64_t time;
	float weight;
	bool overtook;  /* The free of the block before it at this address is still to come. */
	uint8_t halves; /* See sampled-peak.h. */
} HeapBlock;

typedef struct {
	double proven;  /* The most that the recorded blocks came to. */
	uint64_t rises; /* How often that has been raised. */
	uint64_t time;
	SampledPeak *sampled;    /* NULL until the first sample. */
	uint64_t likeliest_time; /* When the samples were highest. */

	/* Once the heap is closed: the answer, and the range that holds the truth. */
	double value;
	double deviation;
	double low;
	double high;
} HeapPeak;

typedef struct Heap {
	Image *image;
	HeapSteps *steps;
	GHashTable *blocks;   /* By address. */
	GHashTable *accounts; /* By stack id. */
	GHashTable *holds;
	GHashTable *threads; /* By tid. */
	HeapShareSums sizes[HEAP_SIZE_CLASSES];
	Sum live;
	double recorded_bytes; /* The sizes of the live blocks, without their weights. */
	HeapPeak peak;
	Curve curve;
	uint64_t interval;
	uint64_t unknown_frees;
	uint64_t doubt_until; /* Frees may be missing for the blocks from before. */
	bool recorded;
} Heap;

/* heap.c */

Heap *heap_of(Image *image);
void heap_free(Heap *heap);
HeapHold *heap_hold(Heap *heap, const struct lock_identity *lock, uint32_t site);
void heap_add(Heap *heap, const HeapStep *step);
void heap_release(Heap *heap, uint64_t watermark);

/* For events that do not say whether a free is temporary: the thread's latest allocation. */
uint64_t *heap_latest_of(Heap *heap, int32_t tid);

/* Takes the last steps, and brings the accounts' peaks up to date. */
void heap_close(Heap *heap, uint64_t time);

/* Adds a block that stands for @weight blocks. */
void heap_count_block(Sum *count, Sum *bytes, uint64_t size, double weight);

static inline Estimate sum_estimate(Sum sum)
{
	return (Estimate){ sum.value > 0 ? (uint64_t)MIN(sum.value + 0.5, 0x1p63) : 0,
			   MAX(sum.variance, 0) };
}

/* heap-peak.c */

/* Returns the halves for the block that a sampled step allocates. */
unsigned heap_peak_deal(Heap *heap, const HeapStep *sample);

/* After the heap's totals have gained the block, or with a @sign of -1 lost it. */
void heap_peak_follow(Heap *heap, uint64_t time, const HeapBlock *block, int sign);

void heap_peak_close(Heap *heap, uint64_t time);

/* heap-events.c */

extern const NamedHandler heap_events[];
extern const NamedClassicHandler heap_classic_events[];

/* heap-rows.c: hands a closed heap to the profile. */

void heap_rows_add(Heap *heap);

/* heap-locks.c: the allocations under locks, by lock and by holder. */

void heap_locks_add(Heap *heap);
void heap_locks_finish(Profile *profile);
void heap_locks_free(HeapProfile *profile);

/* runtime-blocks.c: whether the C or C++ runtime allocates here for its own use. */

bool stack_is_runtimes(const Stack *stack);
