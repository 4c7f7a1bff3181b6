/*
 * Chooses what the page's timeline shows, in a fixed amount of memory however long the trace is. A
 * lane is one thread's row. A span is one wait, one hold, or a stretch in one state.
 *
 * The longest spans of each class are kept as they are. One that a longer span pushes out is added
 * to a grid, which the page draws as shading. So every nanosecond is in a span or in that grid.
 */
#pragma once

#include "analysis/activity/activity.h"
#include "analysis/html/time-grid.h"

#define LANES_MAX 1000 /* All later threads share one extra lane. */

/* What a span stands for, which decides its colour. web/lanes.js has the same list. */
typedef enum {
	SPAN_RUNNING,
	SPAN_RUNNABLE,
	SPAN_BLOCKED, /* Add an enum wait_group to this. */
	SPAN_IDLE = SPAN_BLOCKED + WAIT_GROUPS,
	SPAN_UNEXPLAINED,
	SPAN_HOLD,
	SPAN_PATH, /* The critical path runs through the thread. */
} SpanKind;

#define SPAN_KINDS (SPAN_PATH + 1)

/* Spans compete only within their class, because long sleeps would push all lock waits out. */
typedef enum {
	CLASS_LOCK_WAITS,
	CLASS_HOLDS,
	CLASS_OTHER_WAITS,
	CLASS_STATES,
	CLASS_PATH,
	SPAN_CLASSES
} SpanClass;

typedef struct {
	const ThreadLife *thread;
	SpanKind kind;
	Slice slice; /* For a wait, it reaches over all of the wait's slices. */
	/* A wait may begin with the thread still running, and end with it runnable. */
	uint64_t running_ns;
	uint64_t runnable_ns;
} Span;

typedef struct {
	int64_t began_ns; /* The page's times count from here, as --from and --to do. */
	uint64_t length_ns;
	GPtrArray *threads;    /* The ThreadLife of each lane, or NULL for the shared one. */
	GHashTable *positions; /* Of the lanes that are not shared, by thread. */
	struct {
		GArray *kept; /* It is a binary heap, with the shortest span first. */
		unsigned capacity;
		uint64_t merged;
	} classes[SPAN_CLASSES];
	TimeGrid *merged;            /* Its keys are SpanKinds. */
	GHashTable *critical_stacks; /* Waits with these stacks are not idle. */
} Lanes;

/* The limits are halved @limit_shift times. */
Lanes *lanes_new(int64_t began_ns, int64_t ended_ns, unsigned limit_shift);
void lanes_free(Lanes *lanes);

/* Returns the position of the thread's lane, which is made on first use. */
unsigned lanes_position(Lanes *lanes, const ThreadLife *thread);

/* Converts a time to the page's, which lie between 0 and the length. */
uint64_t lanes_time(const Lanes *lanes, int64_t epoch_ns);

void lanes_add(Lanes *lanes, const Span *span);

static inline bool slice_waits_for_lock(const Slice *slice)
{
	return slice->flags & SLICE_IN_WAIT && wait_kind_has_holder(slice->kind);
}

/* These are in lanes-reader.c. */

/* Returns the lanes of the selected threads, and of those that they waited for. */
Lanes *lanes_read(const Profile *profile, unsigned limit_shift);

SpanKind lanes_kind_of_state(ThreadState state, enum lock_kind kind);

/* Does the same for a slice, and tells the idle ones apart. */
SpanKind lanes_kind_of(const Lanes *lanes, const Profile *profile, const ThreadLife *thread,
		       const Slice *slice);

Span lanes_hold_span(const Hold *hold);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Lanes, lanes_free)
