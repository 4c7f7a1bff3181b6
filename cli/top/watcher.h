/*
 * The process that keeps a snapshot session beside the recording, and turns it into frames. Keys
 * and the program's output then never wait for LTTng or for DWARF, and either of the two processes
 * removes the session if the other is killed.
 */
#pragma once

#include "analysis/export/export.h"
#include "cli/record/attach.h"

typedef struct {
	const char *folder; /* Of a recording. Without one, the plan has the processes. */
	bool is_starting;   /* That recording is yet to begin. */
	Targets *targets;
	Plan plan;
	uint64_t interval_ns;
	uint64_t span_ns;
} WatchTarget;

typedef enum {
	WATCHER_ENDED = 1, /* There is nothing left to watch. */
	WATCHER_STARTED,
	WATCHER_FRAME,  /* With the panes. */
	WATCHER_FAILED, /* With the reason. */
} WatcherEvent;

typedef struct {
	pid_t pid;
	int channel; /* Readable when there is news. */
	const Plan *plan;
	char *folder;
} Watcher;

/* All signals must be blocked. @watch must outlast the watcher. */
bool watcher_start(Watcher *watcher, WatchTarget *watch, GError **error);

/* Asks for one frame, at the next refresh. */
void watcher_request_frame(const Watcher *watcher, const TextStyle *style);

/* *@text must be NULL. */
WatcherEvent watcher_receive(const Watcher *watcher, char **text);

/* Whatever has happened, neither it, nor its session, nor its files are left behind. */
void watcher_stop(Watcher *watcher);
