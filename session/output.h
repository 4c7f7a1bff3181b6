/*
 * The folder that a trace goes to. The trace before it becomes FOLDER.old, and the one before
 * that is removed; a marker file and the folder's contents must both show that weft made it.
 * A flight recorder leaves the snapshots of earlier crashes where they are.
 */
#pragma once

#include "session/plan.h"

typedef struct Output Output;

/* Makes room for a trace that only its owner can read, and locks it against other recordings. */
Output *output_create(const char *name, char **command, const Plan *plan, GError **error);

/* The recording has begun, so the trace before the last is removed. */
void output_commit(const Output *output);

/* Leaves word for the report of how the recording ended. */
void output_finish(const Output *output, GError **trouble);

/* For a recording that never began: puts the previous traces back. */
void output_roll_back(Output *output);

void output_free(Output *output);

/* Absolute, and without "..", as LTTng requires. */
const char *output_path(const Output *output);

/* A path that no other user can lead elsewhere, for this process to write through. */
const char *output_pinned_path(const Output *output);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Output, output_free)
