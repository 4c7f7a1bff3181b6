/* Collects names for a message. It keeps the first few, and only counts the rest. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* A zeroed struct is an empty list. */
typedef struct {
	GPtrArray *names;
	uint64_t count;
} Examples;

/* Takes ownership of @name. A name that is already in the list is not counted again. */
void examples_add(Examples *examples, char *name);

/* Empties the list, and returns text such as "a, b and 3 more", or NULL if it was empty. */
char *examples_take(Examples *examples);

/* Returns only the names, as in "a, b", or NULL if there are none. The list stays as it is. */
char *examples_list(const Examples *examples);
