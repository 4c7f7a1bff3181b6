/*
 * Says where the time of a span or a call went, from the slices of the thread that ended it, and
 * what the slow ones of a latency have that the usual ones lack.
 */
#pragma once

#include "analysis/latency/latency.h"

/* The time that one function was sampled in, held a lock for, or took to end a wait. */
typedef struct {
	const void *function; /* It tells the causes of a part apart. */
	uint64_t ns;
	/* The rest describes its longest stretch. */
	const Stack *stack;       /* It is NULL if only the thread is known. */
	const ThreadLife *thread; /* The holder or waker, or NULL. */
	int64_t from_ns;
	int64_t to_ns;
} PartCause;

/* The time that was spent in one state, or on one line waiting for one thing. */
typedef struct {
	const Frame *line; /* These two are NULL unless it is a wait, and may be even then. */
	const char *object;
	ThreadState state;   /* It is STATES for time that the trace or the selection lacks. */
	enum lock_kind kind; /* It is LOCK_KINDS unless it is a wait. */
	/* The members above tell the parts apart. */
	uint64_t ns;
	const Stack *stack; /* The waiter's, or NULL. */
	int64_t middle_ns;  /* The middle of its longest slice. */
	uint64_t longest_ns;
	const PartCause *cause; /* The largest, or NULL. */
	GHashTable *causes;
} SpanPart;

/* The time of one or more spans. The parts add up to the total. */
typedef struct {
	const Profile *profile;
	GPtrArray *parts; /* Of SpanPart. explanation_rank() puts the largest first. */
	GHashTable *index;
	uint64_t total_ns;
	unsigned count;
} Explanation;

Explanation *explanation_new(const Profile *profile);
void explanation_add(Explanation *explanation, const Span *span);
void explanation_rank(Explanation *explanation);
void explanation_free(Explanation *explanation);

/* Returns the ranked explanation of one span. */
Explanation *explanation_of(const Profile *profile, const Span *span);

/* Returns how many of the ranked parts are large enough to show. */
unsigned explanation_count_shown(const Explanation *explanation);

/* Explains what the holder or waker did during the cause's longest stretch. */
Explanation *explanation_of_cause(const Profile *profile, const PartCause *cause);

/* Returns the span that the holder or waker was in. It has no name if there is none. */
Span span_part_find_holder(const Profile *profile, const SpanPart *part, const Span *span);

/*
 * A span that moved to another thread may have queued there. This returns the span that its thread
 * was still busy with during @part, which has no name if there is none.
 */
Span span_part_find_earlier(const Profile *profile, const SpanPart *part, const Span *span);

/* comparison.c */

typedef struct {
	const SpanPart *part;
	uint64_t slow_ns; /* These two are means. */
	uint64_t usual_ns;
	uint64_t extra_ns;
} ExtraTime;

typedef struct {
	SpanField field;
	unsigned slow; /* How many of each group have this value. */
	unsigned usual;
} ExtraField;

typedef struct {
	Explanation *slow;
	Explanation *usual;
	GPtrArray *times;  /* Of ExtraTime, the largest first. */
	GPtrArray *fields; /* Of ExtraField. */
} Comparison;

/* Returns NULL if no span was much slower than the usual ones. */
Comparison *comparison_new(const Profile *profile, const Latency *latency);
void comparison_free(Comparison *comparison);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Explanation, explanation_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Comparison, comparison_free)
