/*
 * Finds weft's libraries and its collector relative to the running executable, so that weft works
 * from a build tree, and from an installation that has been moved or staged.
 */
#pragma once

#include "analysis/error.h"

/* Returns the folder that has the libraries. */
char *installation_libraries(GError **error);

/* Returns the path of the collector's executable. */
char *installation_collector(GError **error);
