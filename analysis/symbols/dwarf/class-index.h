/*
 * Finds the definition of a class that a unit only declares.
 *
 * Compilers describe a C++ class in full only in the unit that holds its vtable or constructor,
 * even where other units have variables of it. Nothing but the qualified name links the two.
 */
#pragma once

#include "analysis/symbols/dwarf/die.h"

typedef struct ClassIndex ClassIndex;

/* Gives the next unit to search, or returns false. Called only when a search needs more. */
typedef bool UnitSource(Dwarf_Die *unit, void *data);

ClassIndex *class_index_new(UnitSource *next_unit, void *data);
void class_index_free(ClassIndex *definitions);

/* Replaces the declaration @type by its definition, if there is one. */
bool class_index_find_definition(ClassIndex *definitions, Dwarf_Die *type);
