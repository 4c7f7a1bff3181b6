/*
 * Collects the waits and holds of each thread for the page's timeline, in a fixed amount of memory
 * however long the trace is. A lane is one thread's row, and a span is one wait or hold.
 *
 * The longest spans of each kind are kept as they are. A span that a longer one pushes out is added
 * to its lane's bins, which divide the trace's time evenly and grow wider as the trace goes on. So
 * every nanosecond of waiting or holding is either in a span or in a bin.
 */
#pragma once

#include "analysis/timeline/timeline.h"

#define LANES_MAX 500 /* All later threads share one extra lane. */
#define LANE_BINS 1024

typedef enum {
	SPAN_WAIT,
	SPAN_HOLD,
	/* A wait that has no holder. These are long, and would push the other waits out. */
	SPAN_IDLE,
	SPAN_KINDS
} SpanKind;

typedef enum {
	ENDING_USUAL,
	ENDING_NOT_SEEN,
	ENDING_TIME_OUT
} SpanEnding;

/* The spans of one kind in one lane that were added to bins. */
typedef struct {
	uint64_t count;
	uint64_t ns;
	uint64_t *bins; /* It is NULL while the count is 0. Read it with lanes_bin(). */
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
	const char *group; /* The LockRow has either this name or @lock. */
	const Stack *stack;
	const Stack *holder_stack;
	ThreadName thread;
	ThreadName holder;
	SpanEnding ending;
} Span;

typedef struct {
	Listener listener;
	GPtrArray *lanes;
	GArray *spans[SPAN_KINDS]; /* Each is a binary heap, with the shortest span first. */
	unsigned bin_shift;        /* A bin is 1 << bin_shift nanoseconds wide. */
	uint64_t first_ns;         /* The bins cover the time from here to @last_ns. */
	uint64_t last_ns;
	GHashTable *by_thread;
	Lane *shared; /* The extra lane, or NULL. */
	GStringChunk *locks;
	Stacks *stacks;
} Lanes;

Lanes *lanes_new(void);
void lanes_free(Lanes *lanes);

/* Returns the most spans of a kind that are kept. */
unsigned lanes_capacity(SpanKind kind);

/* Keeps the @count longest spans of a kind, and adds the others to the bins. */
void lanes_keep(Lanes *lanes, SpanKind kind, unsigned count);

/* Returns the nanoseconds in a bin. Bin 0 is the one that first_ns lies in. */
uint64_t lanes_bin(const Lanes *lanes, const MergedSpans *merged, unsigned bin);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Lanes, lanes_free)
