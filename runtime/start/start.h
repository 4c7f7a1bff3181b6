/*
 * Starts tracing under `weft record`: in a new process, in one that weft attaches to, and again in
 * each child that they fork. If anything fails, the process runs untraced.
 */
#pragma once

#include "runtime/start/handover.h"
#include "weft/clock.h"
#include "weft/settings.h"

struct start_settings {
	struct handover_collector collector;
	enum clock_source clock;
	/* How many seccomp filters `weft record` ran under. A process with more is not traced. */
	unsigned long seccomp_filters;
	int waker_table; /* The id of its System V segment, or -1. */
	struct settings recording;
};

/* Reads a value of HANDOVER_VARIABLE. Returns false if it is malformed. */
bool start_settings_parse(struct start_settings *settings, const char *value);

/* Starts tracing a new process, and returns whether that worked. No other thread may exist. */
bool runtime_start(const struct start_settings *settings, int argc, char **argv);

/* Does what is needed only once in a process, unless it has been done. It may lock and allocate. */
bool runtime_prepare(int argc, char **argv, enum clock_source clock);

/*
 * Starts tracing a process that is prepared, and is not being traced. Other threads may be in the
 * wrappers. On failure it sets errno, and the caller must call runtime_detach().
 */
bool runtime_attach(const struct start_settings *settings);

/*
 * Stops tracing, so that the wrappers only forward their calls. It waits for nothing, and is safe
 * in a signal handler. Threads that are in the middle of a record finish it in scratch memory.
 */
void runtime_detach(void);

/* Whether the recording has ended, or its collector has died. It is nearly always quick. */
bool runtime_has_lost_collector(void);

/* fork() calls the next two as pthread_atfork() handlers. The wrapper of _Fork() calls them too. */

/* Makes the collector wait for the child, even if the parent exits first as it does in daemon(). */
void runtime_before_fork(void);

/* Gives the child an arena of its own. */
void runtime_start_child(void);

/* Returns the collector of the current recording, or of the last one. */
const struct handover_collector *runtime_collector(void);
