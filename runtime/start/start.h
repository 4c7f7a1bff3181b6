/*
 * Starts tracing under `weft record`, in a new process and again in each child that it forks. If
 * anything fails, the process runs untraced. Every function here keeps errno.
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
	int argc; /* The command line, for the trace. */
	char **argv;
};

/*
 * Starts tracing the process, and returns whether that worked. Call it once, while no other thread
 * can be in a wrapper. It copies what it needs from @settings.
 */
bool runtime_start(const struct start_settings *settings);

/* For the constructor: calls runtime_start() with the settings in HANDOVER_VARIABLE, if any. */
void runtime_start_from_environment(int argc, char **argv, char **environment);

/* fork() calls the next two as pthread_atfork() handlers. The wrapper of _Fork() calls them too. */

/* Makes the collector wait for the child, even if the parent exits first as it does in daemon(). */
void runtime_before_fork(void);

/* Gives the child an arena of its own. */
void runtime_start_child(void);
