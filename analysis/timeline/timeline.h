/*
 * The timeline gives single events in order, for the outputs that show time: the replay, Perfetto
 * and the page. The subjects add events as they read. The timeline keeps them until a watermark,
 * names them, and emits them to the selection's listener.
 *
 * One process's events come in the order of their times, except that a wait, a blocking call, a
 * hold or a span comes when it ends. Otherwise memory would not be bounded. A waiting thread does
 * nothing else, so the wait is still in order among its own thread's events. Processes are merged
 * only roughly.
 *
 * Every entry gets its exit, innermost first. A call, wait or hold that reaches outside the
 * selected time is cut to it. The holds are those that kept a selected thread waiting, whoever made
 * them.
 */
#pragma once

#include "analysis/activity/spans.h"

typedef enum {
	TIMELINE_ENTER,
	TIMELINE_EXIT,
	TIMELINE_ALLOCATION,
	TIMELINE_FREE,
	TIMELINE_RESIDENT, /* The resident size of the process. It has no thread. */
	TIMELINE_WAIT,     /* A wait of any kind. Its time is when it began. */
	/* A hold that kept somebody waiting. Its time is when it, or else the wait, began. */
	TIMELINE_HOLD,
	TIMELINE_BLOCKING, /* A long blocking call. Its time is when it began. */
	TIMELINE_SPAN,     /* A span, on the thread that ended it. Its time is when it began. */
	/* One of the application's events that begins a span, or that belongs to none. */
	TIMELINE_MARK,
} TimelineEventKind;

/* An event as a subject adds it. Its time is on the image's monotonic clock. */
typedef struct {
	uint64_t time; /* It comes first, because the queues are merged by it. */
	TimelineEventKind kind;
	int32_t tid;
	const Frame *frame; /* The function that is called. */
	uint64_t address;   /* The address of the block. */
	uint64_t size;
	uint64_t live_bytes; /* The heap's size afterwards. It is an estimate if sampled. */
	uint32_t stack;      /* The id of the allocation's stack. */
	bool sampled;        /* The heap is sampled from here on. */
	bool unfinished;     /* The exit was not seen, because the trace ended or lost it. */
} RawTimelineEvent;

/*
 * An event as the listener gets it. It is valid only during the call, but its frames last as long
 * as the profile.
 */
typedef struct {
	TimelineEventKind kind;
	const Process *process;
	ThreadName thread;
	int64_t time_ns;      /* Since the Unix epoch, as Process.began_ns is. */
	uint64_t duration_ns; /* The length of a wait or a hold, or at an exit, of the call. */
	const Frame *frame;   /* The function. */
	const Stack *stack;   /* The allocation's, waiter's or holder's, or NULL. */
	uint64_t address;
	uint64_t size;
	uint64_t live_bytes;
	const char *lock; /* For a blocking call, this is its object or NULL. */
	enum lock_kind lock_kind;
	/* For a wait, who caused most of it. If unknown, the tid is 0 and the stack NULL. */
	ThreadName holder;
	const Stack *holder_stack;
	int64_t released_ns; /* When that holder released the lock, or 0 if it did not. */
	const Process *holder_process;
	int64_t zero_ns;        /* When the trace began, as --from counts. */
	const char *lock_group; /* The lock's LockRow is called either this or @lock. */
	bool reader;
	bool sampled; /* Only some blocks are recorded, and @live_bytes is an estimate. */
	bool timed_out;
	bool unfinished; /* The end of the call, wait or hold was not seen. */
	bool is_in_span; /* --under names a span, and the timeline has applied it already. */
	/* For a span or a mark. With these, span_describe() and span_fields() give its text. */
	const Profile *profile;
	Span span;
} TimelineEvent;

/* Returns the time by which the event is sorted. */
static inline int64_t timeline_event_end_ns(const TimelineEvent *event)
{
	bool lasts = event->kind == TIMELINE_WAIT || event->kind == TIMELINE_HOLD ||
		     event->kind == TIMELINE_BLOCKING || event->kind == TIMELINE_SPAN;

	return (int64_t)((uint64_t)event->time_ns + (lasts ? event->duration_ns : 0));
}

#define TIMELINE_BIT(kind) (1U << (kind))

struct Listener {
	unsigned kinds; /* A TIMELINE_BIT for each kind that it wants. */
	void (*on_event)(const TimelineEvent *event, void *data);
	void *data;
	bool *has_calls; /* Unless NULL, it is set once any call is seen, selected or not. */
};

static inline bool timeline_wants(const Image *image, TimelineEventKind kind)
{
	const Listener *listener = image->profile->selection.listener;

	return listener && listener->kinds & TIMELINE_BIT(kind) && !image->left_out;
}

/*
 * Call it only if timeline_wants() the kind. One thread's events of one kind must come in order.
 * The timeline applies the selection of time and threads, so it needs the entries from before that
 * time too. An exit closes its thread's innermost call and needs no frame. If no call is open, it
 * is ignored.
 */
void timeline_add(Image *image, const RawTimelineEvent *event);

/* Emits a TIMELINE_RESIDENT event at once, if it is wanted. */
void timeline_add_resident_size(const Image *image, uint64_t time, uint64_t size);

/* Lets a sweep that runs late catch up with @watermark. */
typedef void LateSweep(void *sweep, uint64_t watermark);

/*
 * Says that thread @tid of @image uses a lock that is shared between processes. Such locks are
 * swept late, in @sweep_image, so from here on the events of @image go to its backlog.
 */
void timeline_share(Image *image, int32_t tid, Image *sweep_image, LateSweep *advance, void *sweep);

/* The timeline has no report, but it follows each image through a subject's hooks. */
extern const Subject timeline_subject;

/* Whether anybody listens to this image's events. */
static inline bool timeline_is_on(const Image *image)
{
	return image_state(image, &timeline_subject);
}
