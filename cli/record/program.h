/* Finds the program to record, checks that weft can be preloaded, and builds its environment. */
#pragma once

#include "analysis/error.h"

/* Searches as a shell would. Returns the path, or NULL. */
char *program_find(const char *name, GError **error);

/* Returns the current environment, plus the preload and @handover as HANDOVER_VARIABLE. */
GStrv program_environment(const char *libraries, const char *handover);
