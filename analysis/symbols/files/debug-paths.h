/*
 * Lists the files besides a binary from which its names come. A pointer is NULL if there is none.
 */
#pragma once

#include <glib.h>

typedef struct {
	char *separate;   /* The separate debug file. */
	char *shared;     /* The file to which dwz moved shared DWARF. */
	GPtrArray *split; /* The .dwo files, object files and .dwp packages. */
	unsigned missing; /* The number of shared files and split units that were not found. */
	char *linked;     /* The name in .gnu_debuglink, even if that file was not found. */
	char *unreadable; /* Why the DWARF sections that exist could not be read. */
} DebugPaths;
