/*
 * The spans that have begun and not ended. A program may never end some, so their number is
 * limited, and the oldest are given up first.
 */
#pragma once

#include "analysis/subjects/spans/spans-profile.h"

/* What two events must have in common to be paired. */
typedef struct {
	SpanPairing *pairing;
	const char *host;
	int32_t pid;
	int32_t tid;       /* It is 0 if they are paired by a field. */
	const char *value; /* That field's, or else empty. */
} SpanKey;

typedef struct {
	Span span; /* As of its first event. */
	uint64_t cpu;
	uint64_t trace;
	bool needs_no_end; /* Its event also ends spans, so the last one always stays open. */
} OpenSpan;

typedef struct OpenSpans OpenSpans;

OpenSpans *open_spans_new(void);

/* Counts those that are left as without an end. */
void open_spans_free(OpenSpans *spans);

void open_spans_add(OpenSpans *spans, const SpanKey *key, const OpenSpan *span);

/* Removes the latest with this key, preferring one that thread @tid began. Returns false if none.
 */
bool open_spans_take(OpenSpans *spans, const SpanKey *key, int32_t tid, OpenSpan *span);
