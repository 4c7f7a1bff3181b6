/*
 * Finds the definition of a class that a unit only declares.
 *
 * Compilers describe a C++ class in full only in the unit that holds its vtable or constructor,
 * even where other units have variables of it. Nothing but the qualified name links the two.
 */
#pragma once

#include "analysis/symbols/dwarf/debug-info.h"

typedef struct ClassIndex ClassIndex;

/* @info must outlast the result. Its units are read only as far as a search needs. */
ClassIndex *class_index_new(DebugInfo *info);
void class_index_free(ClassIndex *index);

/* Replaces the declaration @type by its definition. Returns false if there is none. */
bool class_index_find_definition(ClassIndex *index, Dwarf_Die *type);
