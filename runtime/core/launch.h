/*
 * Records the programs and children that a process starts. One that weft could not follow leaves
 * nothing in the trace, so a report needs these entries to know that it is missing.
 */
#pragma once

#include "runtime/core/process.h"

/* This is safe in a signal handler and in a vfork child. @path may be NULL. */
WEFT_SHARED void weft_launch_note(enum launch_kind kind, uint64_t time, int32_t pid, int32_t parent,
				  const char *path, int error);
