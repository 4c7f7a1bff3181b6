#pragma once

#include <glib.h>

typedef struct {
	char *separate;
	char *shared;     /* dwz's. */
	GPtrArray *split; /* The .dwo files, object files and .dwp packages. */
	unsigned missing; /* Of those two kinds: referred to, and not found. */
	char *linked;     /* The name that .gnu_debuglink gives, whether or not it was found. */
	char *unreadable; /* Why there is no DWARF, although a file has sections of it. */
} DebugPaths;
