/*
 * The waits and holds of each thread, in a fixed amount of memory however long the trace is.
 *
 * The longest spans of each kind are kept as they are. A span that a longer one pushes out is added
 * to its lane's bins, which divide the trace's time evenly and grow wider as it goes on. So every
 * nanosecond is either in a span or in a bin.
 */
#pragma once

#include "analysis/timeline/timeline.h"

#define LANES_MAX 500 /* The threads that come later share one more. */
#define LANE_BINS 1024

typedef enum {
	SPAN_WAIT,
	SPAN_HOLD,
	SPAN_IDLE, /* A wait for what nobody holds. These are long, and would crowd the rest out. */
	SPAN_KINDS
} SpanKind;

typedef enum {
	ENDING_USUAL,
	ENDING_NOT_SEEN,
	ENDING_TIME_OUT
} SpanEnding;

typedef struct {
	uint64_t count;
	uint64_t ns;
	uint64_t *bins; /* NULL while the count is 0. See lanes_bin(). */
} MergedSpans;

typedef struct {
	const Process *process; /* NULL for the shared lane. */
	ThreadName thread;
	unsigned position;
	MergedSpans merged[SPAN_KINDS];
} Lane;

typedef struct {
	Lane *lane;
	uint64_t time_ns; /* Since the Unix epoch. */
	uint64_t duration_ns;
	const char *lock;
	const char *group; /* Its row has this name or that one. */
	const Stack *stack;
	const Stack *holder_stack;
	ThreadName thread;
	ThreadName holder;
	SpanEnding ending;
} Span;

typedef struct {
	Listener listener;
	GPtrArray *lanes;
	GArray *spans[SPAN_KINDS]; /* Each a binary heap, with the shortest first. */
	unsigned bin_shift;        /* A bin is 1 << bin_shift nanoseconds wide. */
	uint64_t first_ns;         /* Of what is in the bins. */
	uint64_t last_ns;
	GHashTable *by_thread;
	Lane *shared;
	GStringChunk *locks;
	Stacks *stacks;
} Lanes;

Lanes *lanes_new(void);
void lanes_free(Lanes *lanes);

/* How many spans of a kind are kept at most. */
unsigned lanes_capacity(SpanKind kind);

/* Merges all but the @count longest spans of a kind. */
void lanes_keep(Lanes *lanes, SpanKind kind, unsigned count);

/* The merged time in a bin. Bin 0 is the one that first_ns lies in. */
uint64_t lanes_bin(const Lanes *lanes, const MergedSpans *merged, unsigned bin);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Lanes, lanes_free)
