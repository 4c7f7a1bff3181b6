/* What the drain keeps about calls, and what its files on that subject share. */
#pragma once

#include "weft/arena.h"
#include "weft/block.h"

#define PENDING_CALLS_MAX 256

struct drain;

struct call_position {
	uint32_t path;
	uint32_t depth;
};

/* An entry that is held back until its call has lasted long enough to be wanted. */
struct pending_call {
	uint64_t time;
	uint32_t path;
	uint32_t dropped_calls; /* Calls inside it. */
};

struct drained_thread_calls {
	uint64_t ticks; /* Of the last entry in the ring. */
	uint64_t time;  /* Of the last step that was passed on. */
	struct call_position position;
	uint32_t position_epoch; /* The last epoch that has the position. */
	uint32_t pending;
	uint64_t dropped_calls; /* Calls since the last step. */
	uint64_t lost;
};

/* How much of a tally has been passed on. */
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

/* Reads what the process has said of its mode, and emits that once in each epoch. */
void calls_drain_read_mode(struct drain *drain);

/* Defines a path and those outside it. They go out with calls_drain_flush_paths(). */
void calls_drain_define(struct drain *drain, uint32_t path);
void calls_drain_flush_paths(struct drain *drain);

static inline bool calls_drain_has_defined(const struct drain_calls *calls, uint32_t path)
{
	return calls->paths_defined[path / 64] >> path % 64 & 1;
}

/* call-steps.c: the trace mode. */

size_t call_steps_read(struct drain *drain, int index, const uint64_t *words, size_t count);

/* If it is the @last time for this thread, nothing is held back. */
void call_steps_flush(struct drain *drain, int index, bool last);

/* call-tallies.c: the profile and tick modes. */

void call_tallies_emit(struct drain *drain, int index);
void call_tallies_release(struct drain *drain, int index);
