/*
 * The reader is a child of the watcher that turns the session's latest events into panes.
 *
 * It keeps the symbols that it has loaded from one frame to the next. These would pile up while
 * it watches a build, which keeps running new programs, so a fresh process replaces it now and
 * then. When root runs `weft top`, the reader runs as the user whose processes are watched.
 */
#pragma once

#include "analysis/writer/text-writer.h"
#include "privileges/users.h"
#include "session/plan.h"

typedef struct {
	const Plan *plan;
	const char *scratch; /* Holds one snapshot at a time. It lies in a private folder. */
	uint64_t span_ns;
	const Selection *selection;
	Users *users;         /* The users seen so far. The caller may add more. */
	unsigned users_known; /* The length of @users when the process started. */
	pid_t pid;            /* 0 while no process is running. */
	int channel;
} Reader;

/*
 * Takes a snapshot and returns its panes, starting the process if necessary. Returns "" if the
 * events cover less than @min_span_ns, and NULL on failure.
 */
char *reader_read(Reader *reader, const TextOptions *style, uint64_t min_span_ns, GError **error);

void reader_stop(Reader *reader);
