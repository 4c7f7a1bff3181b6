/*
 * Finds out whether a trace is still being written. The files of such a trace can end anywhere,
 * which would otherwise be reported as damage or as a daemon that was killed.
 */
#pragma once

#include <stdbool.h>

typedef struct {
	char *advice;    /* Says who is writing and what to do about it. NULL if nobody is. */
	bool is_certain; /* If false, the files are open but may be complete already. */
} ActiveWriter;

/* @name is the user's name for @folder, for use in the advice. */
ActiveWriter active_writer_find(const char *folder, const char *name);
