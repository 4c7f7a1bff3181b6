/*
 * Prepares the folder that a trace goes to.
 *
 * The previous trace becomes FOLDER.old, and the one before that is removed. A folder is moved or
 * emptied only if both a marker file and its contents show that weft made it. A flight recorder
 * leaves the snapshots of earlier crashes in FOLDER.
 *
 * A process has at most one such folder. If it has none, only output_create() does anything.
 */
#pragma once

#include "session/plan.h"

/*
 * Makes room for a trace that only its owner can read, and locks it against other recordings. It
 * sets the plan's folder to a path that is absolute and has no "..", as LTTng requires.
 */
bool output_create(const char *name, char **command, Plan *plan, GError **error);

/* Call this once the recording has begun. It removes the trace that was in FOLDER.old. */
void output_commit(void);

/* Writes into the marker file, for the report, whether the recording ended with a problem. */
void output_finish(const GError *problem);

/* Puts the previous traces back, after output_create() or the start of the recording has failed. */
void output_roll_back(void);

void output_unlock(void);

/* Returns a path for this process to write through, which no other user can redirect, or NULL. */
const char *output_pinned_path(void);
