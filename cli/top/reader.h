/*
 * The process that turns the session's latest events into panes. It keeps the symbols from one
 * frame to the next. A build runs new programs for ever, so now and then a fresh process takes its
 * place. For root, it reads as the user whose processes are watched.
 */
#pragma once

#include "analysis/export/export.h"
#include "cli/record/plan.h"
#include "cli/root/users.h"

typedef struct {
	const Plan *plan;
	const char *scratch; /* A folder to make and remove, in a private one. */
	uint64_t span_ns;
	Users *users;         /* All who have been seen. The caller may add to them. */
	unsigned users_known; /* How many there were when the process began. */
	pid_t pid;            /* 0 until it is needed. */
	int channel;
} Reader;

/* Returns the panes; they are "" if the events cover less than @min_span_ns. */
char *reader_read(Reader *reader, const TextStyle *style, uint64_t min_span_ns, GError **error);

void reader_stop(Reader *reader);
