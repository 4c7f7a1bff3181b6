/*
 * Finds out whether a trace is still being written. Its files then end anywhere, which would
 * otherwise pass for damage, or for the work of a daemon that was killed.
 */
#pragma once

#include <stdbool.h>

typedef struct {
	char *advice; /* Who is writing, and what to do about it. NULL if nobody is. */
	bool is_sure; /* If not, something has the files open, but may have nothing more to write.
		       */
} ActiveWriter;

/* @name is what the user calls @folder. */
ActiveWriter active_writer_find(const char *folder, const char *name);
