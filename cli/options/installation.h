/* Finds weft's other files from its own, so that an installation can be moved or staged. */
#pragma once

#include "analysis/error.h"

/* The folder of the libraries. */
char *installation_libraries(GError **error);

char *installation_collector(GError **error);
