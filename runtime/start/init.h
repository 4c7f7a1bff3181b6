/* Gives runtime/core/ its hooks into the subjects, for the drop-in and `weft record` alike. */
#pragma once

#include "runtime/core/process.h"

/*
 * Prepares the process for tracing. The caller then sets weft_runtime.arena and calls
 * process_begin_image(). Call it once. Returns false if the process cannot be traced.
 */
bool runtime_init(int argc, char **argv, enum clock_source clock);
