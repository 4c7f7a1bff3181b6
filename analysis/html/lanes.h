/*
 * Chooses what the page's timeline shows, in a fixed amount of memory however long the trace is. A
 * lane is one thread's row. A stretch is one wait, hold, span or mark, or a time in one state.
 *
 * The longest stretches of each class are kept as they are. One that a longer stretch pushes out is
 * added to a grid, which the page draws as shading. So every nanosecond is in a stretch or in that
 * grid.
 */
#pragma once

#include "analysis/activity/activity.h"
#include "analysis/html/time-grid.h"

#define LANES_MAX 1000 /* All later threads share one extra lane. */

/* What a stretch stands for, which decides its colour. web/lanes.js has the same list. */
typedef enum {
	STRETCH_RUNNING,
	STRETCH_RUNNABLE,
	STRETCH_BLOCKED, /* Add an enum wait_group to this. */
	STRETCH_IDLE = STRETCH_BLOCKED + WAIT_GROUPS,
	STRETCH_UNEXPLAINED,
	STRETCH_HOLD,
	STRETCH_SPAN,
	STRETCH_MARK,
	STRETCH_PATH, /* The critical path runs through the thread. */
} StretchKind;

#define STRETCH_KINDS (STRETCH_PATH + 1)

/* Stretches compete only within their class, because long sleeps would push all lock waits out. */
typedef enum {
	CLASS_LOCK_WAITS,
	CLASS_HOLDS,
	CLASS_OTHER_WAITS,
	CLASS_STATES,
	CLASS_PATH,
	CLASS_SPANS,
	CLASS_MARKS,
	STRETCH_CLASSES
} StretchClass;

typedef struct {
	const ThreadLife *thread;
	StretchKind kind;
	Slice slice; /* For a wait, it reaches over all of the wait's slices. */
	/* A wait may begin with the thread still running, and end with it runnable. */
	uint64_t running_ns;
	uint64_t runnable_ns;
	/* These two are those of a span or a mark. */
	const char *name;
	uint64_t fields;
} Stretch;

typedef struct {
	int64_t began_ns; /* The page's times count from here, as --from and --to do. */
	uint64_t length_ns;
	GPtrArray *threads;    /* The ThreadLife of each lane, or NULL for the shared one. */
	GHashTable *positions; /* Of the lanes that are not shared, by thread. */
	struct {
		GArray *kept; /* It is a binary heap, with the shortest stretch first. */
		unsigned capacity;
		uint64_t merged;
	} classes[STRETCH_CLASSES];
	TimeGrid *merged;            /* Its keys are StretchKinds. */
	GHashTable *critical_stacks; /* Waits with these stacks are not idle. */
} Lanes;

/* The limits are halved @limit_shift times. */
Lanes *lanes_new(int64_t began_ns, int64_t ended_ns, unsigned limit_shift);
void lanes_free(Lanes *lanes);

/* Returns the position of the thread's lane, which is made on first use. */
unsigned lanes_position(Lanes *lanes, const ThreadLife *thread);

/* Converts a time to the page's, which lie between 0 and the length. */
uint64_t lanes_time(const Lanes *lanes, int64_t epoch_ns);

void lanes_add(Lanes *lanes, const Stretch *stretch);

static inline bool slice_waits_for_lock(const Slice *slice)
{
	return slice->flags & SLICE_IN_WAIT && wait_kind_has_holder(slice->kind);
}

/* These are in lanes-reader.c. */

/* Returns the lanes of the selected threads, and of those that they waited for. */
Lanes *lanes_read(const Profile *profile, unsigned limit_shift);

StretchKind lanes_kind_of_state(ThreadState state, enum lock_kind kind);

/* Does the same for a slice, and tells the idle ones apart. */
StretchKind lanes_kind_of(const Lanes *lanes, const Profile *profile, const ThreadLife *thread,
			  const Slice *slice);

Stretch lanes_hold_stretch(const Hold *hold);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Lanes, lanes_free)
