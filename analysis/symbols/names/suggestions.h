/* Collects the names that someone who typed a wrong one may have meant. */
#pragma once

#include <glib.h>

typedef struct Suggestions Suggestions;

Suggestions *suggestions_new(const char *typed);
void suggestions_free(Suggestions *suggestions);

/* @function may be qualified. It is kept if its last part is close to that of the typed name. */
void suggestions_consider(Suggestions *suggestions, const char *function);

/* The nearest few, as in "a, b or c". NULL if there are none. */
char *suggestions_format(Suggestions *suggestions);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Suggestions, suggestions_free)
