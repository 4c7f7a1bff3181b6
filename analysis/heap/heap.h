/*
 * One image's heap while its events are being read. It keeps the live blocks and an account for
 * each stack, so it is as large as the program's heap was, however long the trace.
 *
 * A block may be freed by another thread, and its address reused by a third, so steps wait for a
 * watermark and are then taken in the order of their times.
 */
#pragma once

#include "analysis/heap/heap-curve.h"
#include "analysis/heap/heap-profile.h"
#include "analysis/model/subject.h"
#include "weft/heap.h"

/* A sum of weighted samples. */
typedef struct {
	double value;
	double variance;
} Sum;

/* A lock, or all that were born alike, as taken at one site. */
typedef struct {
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
	uint64_t time;
	uint64_t address;
	uint64_t size;
	HeapHold *hold;
	uint32_t stack;
	int32_t tid;
	uint8_t type;
	uint8_t flags;
} HeapStep;

typedef struct {
	uint32_t stack;
	Sum figures[HEAP_FIGURES];
	Sum live_bytes;
	uint64_t peaks_seen;
	uint64_t smallest;
	uint64_t largest;
} HeapAccount;

typedef struct {
	HeapAccount *account;
	uint64_t size;
	uint64_t time;
	float weight;
	bool overtook; /* The free of the block before it at this address is still to come. */
} HeapBlock;

typedef struct Heap {
	Image *image;
	GArray *steps;
	bool steps_are_sorted;
	GHashTable *blocks;   /* By address. */
	GHashTable *accounts; /* By stack id. */
	GHashTable *holds;
	GHashTable *threads; /* By tid. */
	HeapShareSums sizes[HEAP_SIZE_CLASSES];
	double live_bytes;
	double peak_bytes;
	uint64_t peak_time;
	uint64_t peaks; /* How often the peak has been raised. */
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
