/*
 * The watcher is a child process that runs a snapshot session beside the recording, and sends the
 * main process a frame at each refresh.
 *
 * Keys and the program's output therefore never wait for LTTng or for DWARF. If either of the two
 * processes is killed, the other removes the session.
 */
#pragma once

#include "analysis/writer/text-writer.h"
#include "cli/record/targets.h"

/* What to watch, and how often. */
typedef struct {
	const char *folder; /* The recording's folder. If it is NULL, @plan lists the pids. */
	bool is_starting;   /* The recording has not started yet, so wait for it. */
	bool attaches;      /* It is of running processes, and exists only for this view. */
	Targets *targets;
	Plan plan;
	uint64_t interval_ns;
	uint64_t span_ns;
	Selection selection; /* Only its functions are set. */
} WatchTarget;

typedef enum {
	WATCHER_ENDED = 1, /* There is nothing left to watch. */
	WATCHER_STARTED,
	WATCHER_FRAME,  /* The text is the panes. */
	WATCHER_FAILED, /* The text is the reason. */
} WatcherEvent;

typedef struct {
	pid_t pid;
	int channel; /* Becomes readable when there is an event to receive. */
	const Plan *plan;
	char *folder; /* A private temporary folder. */
} Watcher;

/* All signals must be blocked. @watch must outlast the watcher. */
bool watcher_start(Watcher *watcher, WatchTarget *watch, GError **error);

/* Asks for one frame, which the watcher sends at its next refresh. */
void watcher_request_frame(const Watcher *watcher, const TextOptions *style);

/* Waits for the next event. *@text must be NULL at first, and the caller frees it. */
WatcherEvent watcher_receive(const Watcher *watcher, char **text);

/* Ends the process, and removes its session and its files even if it has died or hangs. */
void watcher_stop(Watcher *watcher);
