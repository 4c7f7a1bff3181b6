/*
 * Finds the compilation unit that has the code at an address.
 *
 * A large library has thousands of units, and a profile touches a few. So .debug_aranges is asked
 * first. Only if it lacks the address, as it does for clang's code, are all the units read.
 */
#pragma once

#include <elfutils/libdw.h>
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct UnitIndex UnitIndex;

/*
 * Returns NULL if @dwarf is NULL or holds no unit. The linker moves discarded code below
 * @code_start.
 */
UnitIndex *unit_index_new(Dwarf *dwarf, uint64_t code_start);
void unit_index_free(UnitIndex *index);

/* If several units have the address, because their functions were folded, this finds the first. */
bool unit_index_find(UnitIndex *index, uint64_t address, Dwarf_Die *unit);

/* Returns the Dwarf_Die of each unit that may have code, in order. */
const GArray *unit_index_all(UnitIndex *index);
