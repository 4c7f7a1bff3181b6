/*
 * Collects the function names that are closest to a mistyped one, so that an error can offer them.
 */
#pragma once

#include <glib.h>

typedef struct Suggestions Suggestions;

Suggestions *suggestions_new(const char *typed);
void suggestions_free(Suggestions *suggestions);

/* Keeps @function if its unqualified name is among the closest to the typed one. */
void suggestions_consider(Suggestions *suggestions, const char *function);

/* Returns the closest names so far. */
const GPtrArray *suggestions_names(const Suggestions *suggestions);

/* Returns up to three names, as in "a, b or c", or NULL if none is close. The caller frees it. */
char *suggestions_format(Suggestions *suggestions);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Suggestions, suggestions_free)
