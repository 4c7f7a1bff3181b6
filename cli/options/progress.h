/*
 * Shows on a terminal how far the reading of a trace has come. A thread of its own keeps the line
 * up to date, because loading one large file of debug information can take many seconds.
 */
#pragma once

#include "analysis/load/load.h"

/* Returns the function for profile_load(), or NULL if standard error is not a terminal. */
LoadProgress *progress_start(void);

/* Clears the line. It does nothing unless progress_start() returned a function. */
void progress_stop(void);
