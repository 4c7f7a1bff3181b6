/*
 * Keeps the findings of bypass.c, and copies them to the arena. A forked child inherits the
 * findings about the libraries that it still has, so it need not examine them again.
 */
#pragma once

#include <link.h>

#include "runtime/core/process.h"

/*
 * Adds a finding, unless the table already has it. A library that is loaded again counts as the
 * same one. @map may be NULL. @function must be a string constant.
 */
void bypass_table_add(const struct link_map *map, enum bypass_cause cause, enum bypass_group group,
		      const char *function, bool cleared);

/* Marks the findings with this cause and group as hiding nothing. */
void bypass_table_clear(enum bypass_cause cause, enum bypass_group group);

/* Copies the inherited findings to a new arena. */
void bypass_table_begin_image(void);

/* Call this before an attach, which examines every object again. */
void bypass_table_forget(void);
