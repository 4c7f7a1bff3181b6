/*
 * Follows which recorded blocks are live, so that a snapshot or a chunk can show the whole heap
 * although it lacks most of the allocations.
 *
 * Some epochs begin with a summary, weft:heap_live, of all the heap entries that earlier epochs
 * have emitted. When a block from an earlier epoch is freed, weft:heap_released gives its stack and
 * size. So one summary tells a reader the live bytes of each stack at every moment of its trace.
 */
#pragma once

#include "probes/drain/mapped-table.h"
#include "weft/heap-live.h"
#include "weft/heap.h"

struct drain;

struct drain_live_heap {
	uint64_t budget;       /* The most bytes for a summary. If it is 0, no block is followed. */
	uint64_t cleared_at;   /* The blocks from before this time are not known. It may be 0. */
	uint64_t next_summary; /* A summary is due once the drain has emitted this many bytes. */
	uint32_t missed_frees; /* The arena's count at the last check. */
	struct mapped_table *blocks;
	struct mapped_table *stacks;
	struct block released;
	struct block summary;
};

/* @entry is an allocation, a free or a restore of the thread @tid, with its time in nanoseconds. */
void live_heap_add(struct drain *drain, int32_t tid, const struct heap_entry *entry);

/* Call this after a thread's last entry in a pass. */
void live_heap_flush(struct drain *drain, int32_t tid);

/* Emits a summary if one is due, or if the epoch was requested, since the trace may be cut here. */
void live_heap_begin_epoch(struct drain *drain);

/* Forgets all blocks if frees have gone unrecorded. Call this after each pass. */
void live_heap_check(struct drain *drain);

/* Forgets all blocks, and frees the tables. */
void live_heap_clear(struct drain *drain);
