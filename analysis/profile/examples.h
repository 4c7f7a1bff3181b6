/* Names a few of a kind of thing in a message, and counts the rest. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* All zeroes is empty. */
typedef struct {
	GPtrArray *names;
	uint64_t count;
} Examples;

/* Takes @name. One that is already named is not counted again. */
void examples_add(Examples *examples, char *name);

/* As in "a, b and 3 more". Empties the list; NULL if it was empty. */
char *examples_take(Examples *examples);

/* Returns only the names, as in "a, b", or NULL if there are none. The list stays as it is. */
char *examples_list(const Examples *examples);
