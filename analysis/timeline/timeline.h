/*
 * What happened, one moment after another, for the outputs that show time: the replay, Perfetto
 * and the page's timeline. The subjects add moments as they read; the journal holds them until a
 * watermark, names them, and shows them to the selection's listener.
 *
 * One process's moments come in the order of their times, except that a wait or a hold comes when
 * it ends: nothing else would bound the memory. A waiting thread does nothing else, so the wait is
 * still in place among its own moments. Processes are merged only roughly.
 *
 * Every entry gets its exit, innermost first. A call, wait or hold that reaches out of the selected
 * time is cut to it. The holds are those that kept a selected thread waiting, whoever made them.
 */
#pragma once

#include "analysis/profile/subject.h"

typedef enum {
	TIMELINE_ENTER,
	TIMELINE_EXIT,
	TIMELINE_ALLOCATION,
	TIMELINE_FREE,
	TIMELINE_WAIT, /* For a lock or anything else. Its time is when it began. */
	TIMELINE_HOLD, /* One that kept somebody waiting. Its time is when it began, or first did.
			*/
} TimelineEventKind;

/* Its time is the trace's own: on the monotonic clock. */
typedef struct {
	TimelineEventKind kind;
	int32_t tid;
	uint64_t time;
	uint32_t stack;     /* The id of the allocation's. */
	const Frame *frame; /* The function that is called. */
	uint64_t address;   /* Of the block. */
	uint64_t size;
	uint64_t live_bytes; /* In the heap, afterwards; an estimate if it was sampled. */
	bool sampled;        /* The heap is sampled from here on. */
	bool unfinished;     /* An exit that was not seen: the trace ended, or lost it. */
} RawTimelineEvent;

/* A moment with its names, valid during the call only. Frames last as long as the profile. */
typedef struct {
	TimelineEventKind kind;
	const Process *process;
	ThreadName thread;
	int64_t time_ns;      /* Since the Unix epoch, as Process.began_ns is. */
	uint64_t duration_ns; /* Of a wait or a hold; and of the call, at its exit. */
	const Frame *frame;   /* The function. */
	const Stack *stack;   /* Of the allocation, the waiter or the holder; else NULL. */
	uint64_t address;
	uint64_t size;
	uint64_t live_bytes;
	const char *lock;
	enum lock_kind lock_kind;
	/* For a wait: who caused most of it. The tid is 0 and the stack NULL if nobody is known. */
	ThreadName holder;
	const Stack *holder_stack;
	int64_t released_ns; /* When that holder let go; 0 if it did not. */
	const Process *holder_process;
	int64_t zero_ns;        /* When the trace began, as --from counts. */
	const char *lock_group; /* The LockRow has this name or @lock. The address is the lock's. */
	bool reader;
	bool sampled; /* Only some blocks are recorded, and @live_bytes is an estimate. */
	bool timed_out;
	bool unfinished; /* The end of the call, wait or hold was not seen. */
} TimelineEvent;

/* The time by which it is put in order. */
static inline int64_t timeline_event_end_ns(const TimelineEvent *event)
{
	bool lasts = event->kind == TIMELINE_WAIT || event->kind == TIMELINE_HOLD;

	return (int64_t)((uint64_t)event->time_ns + (lasts ? event->duration_ns : 0));
}

#define TIMELINE_BIT(kind) (1U << (kind))

struct Listener {
	unsigned kinds; /* A TIMELINE_BIT for each that it wants. */
	void (*on_event)(const TimelineEvent *event, void *data);
	void *data;
	bool *has_calls; /* If not NULL, set once the trace has an entry, selected or not. */
};

static inline bool timeline_wants(const Image *image, TimelineEventKind kind)
{
	const Listener *listener = image->profile->selection.listener;

	return listener && listener->kinds & TIMELINE_BIT(kind) && !image->left_out;
}

/*
 * Only if it is wanted. One thread's moments of one kind come in their order. The journal applies
 * the selection of time and threads, so it needs the entries from before that time too. An exit
 * closes its thread's innermost call, and needs no function; one with no entry is passed over.
 */
void timeline_add(Image *image, const RawTimelineEvent *event);

/* Lets a sweep that runs late catch up with @watermark. */
typedef void LateSweep(void *sweep, uint64_t watermark);

/*
 * Thread @tid of @image uses a lock that is shared between processes. Such locks are swept late, in
 * the image @beside, so from now on the moments of @image are held back for that sweep.
 */
void timeline_share(Image *image, int32_t tid, Image *sweep_image, LateSweep *advance, void *sweep);

/* The timeline is not reported on, but it follows each image through a subject's hooks. */
extern const Subject timeline_subject;

/* Whether anybody listens to this image's moments. */
static inline bool timeline_is_on(const Image *image)
{
	return image_state(image, &timeline_subject);
}
