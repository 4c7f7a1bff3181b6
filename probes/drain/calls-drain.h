/* The drain's state for function calls, and the functions that its three files on calls share. */
#pragma once

#include "weft/arena.h"
#include "weft/block.h"

#define PENDING_CALLS_MAX 256

struct drain;

struct call_position {
	uint32_t path;
	uint32_t depth;
};

/* A function entry that is not emitted until its call has lasted for the minimum duration. */
struct pending_call {
	uint64_t time;
	uint32_t path;
	uint32_t dropped_calls; /* How many calls inside this one were dropped. */
};

struct drained_thread_calls {
	uint64_t ticks; /* The time of the last entry that was read from the ring. */
	uint64_t time;  /* The time of the last step that was added to a block. */
	struct call_position position;
	uint32_t position_epoch; /* The last epoch in which the position was emitted. */
	uint32_t pending;
	uint64_t dropped_calls; /* How many calls were dropped since the last step. */
	uint64_t lost;
};

/* How much of a tally has been emitted. */
struct emitted_tally {
	uint64_t calls;
	uint64_t time;
};

struct drain_calls {
	uint32_t mode;
	uint32_t mode_epoch;
	uint32_t hook_ps;
	uint64_t shortest_ns;
	uint64_t tallies_emitted_at;

	struct block steps;
	struct call_position steps_begin;
	struct block tallies;
	struct block paths;

	uint32_t highest_path_defined;
	uint64_t paths_defined[BITMAP_WORDS(CALL_PATHS)];
	struct emitted_tally emitted[CALL_CHUNKS][CHUNK_TALLIES];
	struct pending_call pending[ARENA_THREADS][PENDING_CALLS_MAX];
};

/* calls-drain.c */

/* Reads the process's call mode, and emits it when it changes and once in each epoch. */
void calls_drain_read_mode(struct drain *drain);

/* Defines a path and its ancestors. calls_drain_flush_paths() emits the definitions. */
void calls_drain_define(struct drain *drain, uint32_t path);
void calls_drain_flush_paths(struct drain *drain);

/* call-steps.c: the trace mode. */

size_t call_steps_read(struct drain *drain, int index, const uint64_t *words, size_t count);

/* Emits the thread's block. If @last is set, no more flushes follow for this thread. */
void call_steps_flush(struct drain *drain, int index, bool last);

/* call-tallies.c: the profile and tick modes. */

void call_tallies_emit(struct drain *drain, int index);
void call_tallies_release(struct drain *drain, int index);
