/*
 * The part of the activity store that has the application's own events. Two of them that were
 * paired make a span, and any other is a mark.
 *
 * They are kept in the store's file, by thread. They reach the trace before weft's records of the
 * same moment do, so they name their threads by number, and need no image. The selection is not
 * applied to them.
 */
#pragma once

#include "analysis/activity/activity.h"
#include "analysis/trace/payload.h"

typedef enum {
	SPAN_WHOLE,
	SPAN_UNFINISHED, /* A traced call whose exit was not seen. It lasted at least this long. */
	SPAN_MARK,       /* A single event, so it has no length. */
	SPAN_BEGINNING,  /* The first event of a span. Only the timeline gets these. */
} SpanKind;

/* A stretch of one thread's time that has a name. A traced call is one too, with no fields. */
typedef struct {
	int64_t to_ns; /* These two count from the Unix epoch. */
	int64_t from_ns;
	const char *name; /* It is valid UTF-8, and lasts as long as the profile. */
	const char *host;
	uint64_t fields; /* For span_fields(). It is 0 if there are none. */
	int32_t pid;     /* It is 0 if the trace lacks the vpid context. */
	/* The thread that ended it. That thread's activity is what the span waited for. */
	int32_t tid;
	int32_t first_tid; /* The thread that began it. */
	SpanKind kind;
} Span;

/* Both strings are valid UTF-8, and come from the traced program. */
typedef struct {
	char *name;
	char *value;
	bool is_number; /* The value is a number in JSON's syntax. */
} SpanField;

/* The span is valid only during the call. A visitor may start other visits. */
typedef void SpanVisitor(const Span *span, void *data);

static inline uint64_t span_length(const Span *span)
{
	return (uint64_t)span->to_ns - (uint64_t)span->from_ns;
}

/* Returns when it began, as --from counts. */
static inline uint64_t span_start_in_trace(const Profile *profile, const Span *span)
{
	return (uint64_t)MAX(span->from_ns, profile->began_ns) - (uint64_t)profile->began_ns;
}

/* Returns an array of SpanField, which the caller frees. */
GArray *span_fields(const Profile *profile, const Span *span);

/* Appends text like `path="/a b"`. A long value is cut short. */
void span_field_append(const SpanField *field, GString *text);

/* Returns text like `request id=12 path="/a b"`. Long values and long lists are cut short. */
char *span_describe(const Profile *profile, const Span *span);

/* Returns NULL if the trace has nothing else of the span's thread. */
const ThreadLife *span_thread(const Profile *profile, const Span *span);

/* Visits the thread's spans that overlap the two times, uncut, in the order of their ends. */
void spans_visit(const Profile *profile, const ThreadLife *thread, int64_t from_ns, int64_t to_ns,
		 SpanVisitor *visit, void *data);

/*
 * Finds the span that the thread was working on at @time. That is the first to end of those that
 * cover it, preferring those called @name. The result has no name if there is none.
 */
Span spans_find(const Profile *profile, const ThreadLife *thread, int64_t time, const char *name);

/* Visits the thread's marks between two times, in order. */
void spans_visit_marks(const Profile *profile, const ThreadLife *thread, int64_t from_ns,
		       int64_t to_ns, SpanVisitor *visit, void *data);

/* Visits every span, one thread after another. */
void spans_visit_all(const Profile *profile, SpanVisitor *visit, void *data);

/* The rest is for use while the trace is being read. */

/* These convert a time as the store does. */
int64_t spans_event_time(const Event *event);
int64_t spans_image_time(const Image *image, uint64_t time);

/* Stores a payload, and returns the value for a span's @fields. */
uint64_t spans_add_fields(Profile *profile, Payload payload);

/* Returns that payload again. It is valid until the next call on the store. */
Payload span_payload(const Profile *profile, const Span *span);

/* Spans and marks must come in the order of their ends. */
void spans_add(Profile *profile, const Span *span);

/* Makes the time of a span part of what --under selects. */
void spans_select(Profile *profile, const Span *span);

/* Returns how much of a thread's time between two moments is selected so. @pid may be 0. */
uint64_t spans_selected_ns(const Profile *profile, const char *host, int32_t pid, int32_t tid,
			   int64_t from_ns, int64_t to_ns);

/* How far the timeline has read an image's spans and marks. It starts as all zeroes. */
typedef struct {
	size_t with_pid;
	size_t without_pid;
} SpanCursor;

/*
 * Visits those that have ended by @time, on the image's clock, and moves the cursor past them. They
 * are kept for this only if the selection has a listener.
 */
void spans_read(const Image *image, SpanCursor *cursor, uint64_t time, SpanVisitor *visit,
		void *data);
