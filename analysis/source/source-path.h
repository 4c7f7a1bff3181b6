/*
 * Maps the source paths that a binary was built from to the paths that the user has and types.
 *
 * A map is "OLD=NEW", as for the compiler's -fdebug-prefix-map. A list of maps may be NULL.
 */
#pragma once

#include "analysis/error.h"

bool source_path_check_maps(char **maps, GError **error);

/* Applies the map with the longest OLD that is a folder of @recorded, if there is one. */
char *source_path_map(const char *recorded, char **maps);

/*
 * Returns the path among @recorded that @typed refers to, and sets *@readable to where that file
 * can be read. Returns NULL without an error if no path resembles @typed.
 */
const char *source_path_find(const char *typed, const GPtrArray *recorded, char **maps,
			     char **readable, GError **error);
