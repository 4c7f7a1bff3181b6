/* Collects the names that someone who typed a wrong one may have meant. */
#pragma once

#include <glib.h>

typedef struct NearNames NearNames;

NearNames *near_names_new(const char *typed);
void near_names_free(NearNames *near);

/* @function may be qualified. It is kept if its last part is close to that of the typed name. */
void near_names_offer(NearNames *near, const char *function);

/* The nearest few, as in "a, b or c". NULL if there are none. */
char *near_names_list(NearNames *near);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(NearNames, near_names_free)
