/*
 * Keeps what bypass.c has found, and copies it to the arena. A forked child inherits the findings
 * about the libraries that it still has, and so need not look again.
 */
#pragma once

#include <link.h>

#include "runtime/core/process.h"

/*
 * Adds a finding, unless the table has it: a library that is loaded again is still the same one.
 * @map may be NULL, and @function must be a constant.
 */
void bypass_table_add(const struct link_map *map, enum bypass_cause cause, enum bypass_group group,
		      const char *function, bool cleared);

/* The findings of this cause and group have turned out to hide nothing. */
void bypass_table_clear(enum bypass_cause cause, enum bypass_group group);

void bypass_table_begin_image(void);
