/*
 * Notes what a process starts. A program that weft could not follow leaves no trace of its own,
 * so these notes are how a report knows that it is missing.
 */
#pragma once

#include "runtime/core/process.h"

/* Safe in a signal handler and in a vfork child. @path may be NULL. */
WEFT_SHARED void weft_launch_note(enum launch_kind kind, uint64_t time, int32_t pid, int32_t parent,
				  const char *path, int error);
