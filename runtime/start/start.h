/* Gives a forked child an arena of its own. fork() calls these as pthread_atfork handlers. */
#pragma once

/* From the constructor: reads the settings, and hands the first arena to the collector. */
void runtime_start_from_environment(int argc, char **argv, char **environment);

/* Keeps the collector waiting if, as in daemon(), the parent is gone before the child has run. */
void runtime_before_fork(void);

void runtime_start_child(void);
