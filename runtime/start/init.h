/* Gives runtime/core/ its hooks into the subjects, for the drop-in and `weft record` alike. */
#pragma once

#include "runtime/core/process.h"

/*
 * Prepares the process for tracing. The caller then sets weft_runtime.arena and calls
 * process_begin_image(). Call it once. Returns false if the process cannot be traced.
 */
bool runtime_init(int argc, char **argv, enum clock_source clock);

/* Gives back what the subjects have taken, once the image has ended. It is safe in a handler. */
void runtime_end_recording(void);

/* Empties every cache before an attach, because the program has gone on unseen since the last. */
void runtime_forget(void);
