/*
 * The process that turns the session's latest events into panes. It keeps the symbols from one
 * frame to the next. A build runs new programs for ever, so now and then a fresh process takes its
 * place.
 */
#pragma once

#include "analysis/export/export.h"
#include "cli/record/plan.h"

typedef struct {
	const Plan *plan;
	const char *scratch; /* A folder to make and remove. */
	uint64_t span_ns;
	pid_t pid; /* 0 until it is needed. */
	int channel;
} Reader;

/* Returns the panes; they are "" if the events cover less than @least_ns. */
char *reader_read(Reader *reader, const TextStyle *style, uint64_t least_ns, GError **error);

void reader_stop(Reader *reader);
