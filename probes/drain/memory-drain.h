/*
 * Drains the mapping calls, and what a process has read of its own resident memory. The collector
 * passes in what it reads from outside, between two passes.
 */
#pragma once

#include "weft/memory-block.h"

struct drain;

/* The call's times are in nanoseconds. Calls of different threads do not come in order. */
typedef void mapping_watcher(const struct mapping_entry *call, void *data);

struct drain_memory {
	mapping_watcher *on_call;
	void *on_call_data;
	struct block mappings;
	uint64_t mapping_time; /* That of the last entry in @mappings. */
	struct block pages;
	struct resident_size size; /* The last that was emitted, in this epoch. */
	uint32_t size_epoch;
	uint64_t last_time; /* The value of arena_memory.last_time that was emitted. */
};

extern const struct drain_subject memory_drain;

/* Whether the process records its memory, and the trace has described the process. */
bool memory_drain_is_on(const struct drain *drain);

/* Emits a size that was read just now, unless this epoch has had nearly the same already. */
void memory_drain_add_size(struct drain *drain, const struct resident_size *size);

/* This is a page_block_writer (resident/page-list.h), whose data is the drain. */
void memory_drain_add_pages(struct block *block, uint32_t number, bool is_last, void *drain);

/* Has @on_call, which may be NULL, called for each mapping call. */
void memory_drain_watch_calls(struct drain *drain, mapping_watcher *on_call, void *data);

/* Returns the time before which all calls have been read. */
uint64_t memory_drain_watermark(const struct drain *drain);

/* Emits a mapping again, for a snapshot or a chunk. A NULL @call must follow the last. */
void memory_drain_repeat(struct drain *drain, const struct mapping_entry *call);

/* Whether the next pass begins a snapshot or a chunk, which needs a list of pages of its own. */
bool memory_drain_is_before_cut(const struct drain *drain);
