/*
 * One thread's part of the timeline. timeline.c fills its queues and merges them with those of the
 * other threads. Each entry that comes out is named, cut to the selection, and emitted.
 */
#pragma once

#include "analysis/activity/activity.h"
#include "analysis/profile/merge-queue.h"
#include "analysis/timeline/backlog.h"
#include "analysis/waits/contention.h"
#include "analysis/waits/lock-naming.h"

/* At equal times the queues go in this order, so a wait ends before the calls around it. */
enum {
	QUEUE_LOCKS,
	QUEUE_BLOCKING,
	QUEUE_HEAP,
	QUEUE_SPANS,
	QUEUE_CALLS,
	QUEUES
};

/* The other queues hold their events whole. This is smaller, as calls are many. */
struct queued_call {
	uint64_t time;
	const Frame *frame;
	bool is_exit;
	bool unfinished;
};

struct queued_span {
	uint64_t time; /* When it ended. */
	Span span;
};

struct thread_timeline {
	struct Timeline *timeline;
	ThreadName name;
	bool selected;
	Queue queues[QUEUES];
	GArray *calls;          /* The open calls, outermost first. */
	unsigned calls_emitted; /* How many of them have had their entry emitted. */
	uint64_t latest;
};

typedef struct Timeline {
	Image *image;
	const Listener *listener;
	/* These three cache names, because most names come up a million times. */
	GHashTable *stacks;  /* By id. */
	GHashTable *causes;  /* By the ids of the unlock and the site. */
	GHashTable *locks;   /* By LockStats. */
	GHashTable *threads; /* By tid. It has only threads with entries or open calls. */
	struct thread_timeline *last_thread;
	size_t entries;
	SpanCursor spans;
	LateSweep *advance; /* These two are set if the image uses shared locks. */
	void *shared;
	Backlog *backlog; /* The backlog of shared locks. The image that sweeps them owns it. */
	GHashTable *processes; /* By tid. Only that image has it, as its sweep knows only tids. */
} Timeline;

static inline int64_t timeline_epoch_ns(const Timeline *timeline, uint64_t time)
{
	return (int64_t)((uint64_t)timeline->image->origin_ns + time);
}

/* Adds the thread if it is new. */
struct thread_timeline *thread_timeline_get(Timeline *timeline, int32_t tid);
void thread_timeline_free(void *pointer);

/* Emits the entries of the calls that are open at @time, unless that has been done. */
void thread_timeline_catch_up(struct thread_timeline *thread, uint64_t time);

/* Closes the calls that are still open. */
void thread_timeline_finish(struct thread_timeline *thread, uint64_t time);
