/*
 * Between the paths that a binary was built from, and those that people have and type.
 *
 * A map is "OLD=NEW", as for the compiler's -fdebug-prefix-map. A list of them may be NULL.
 */
#pragma once

#include "analysis/error.h"

bool source_path_check_maps(char **maps, GError **error);

/* Applies the map with the longest OLD that is a folder of @recorded, if there is one. */
char *source_path_map(const char *recorded, char **maps);

/*
 * Returns the one of the @recorded paths that @typed means, and sets where to read it.
 * Returns NULL with no error if none is like it.
 */
const char *source_path_find(const char *typed, const GPtrArray *recorded, char **maps,
			     char **readable, GError **error);
