/* Finds the first and the last time of traces from their packets' headers, without decoding them.
 */
#pragma once

#include <stdint.h>

typedef struct {
	uint64_t began;
	uint64_t ended;
} TraceSpan;

/* @folders ends with NULL. If there is no packet, the span ends before it begins. */
TraceSpan trace_span(const char *const *folders);

/* Returns how much of @span lies before @timestamp, from 0 to 99. */
unsigned trace_span_percent(TraceSpan span, uint64_t timestamp);
