/*
 * Names the function that a DIE describes.
 *
 * The linkage name is demangled if there is one. But gcc gives none to a C++ function that other
 * files cannot see: one that is static, in an anonymous namespace or in a lambda, or a template
 * that is applied to such a thing. Its name is built from the scopes around its declaration, in the
 * demangler's style. The ELF symbol cannot be used, because an inlined copy has none and every copy
 * must get the same name.
 */
#pragma once

#include "analysis/symbols/dwarf/die.h"
#include "analysis/symbols/names/name.h"

typedef struct DieNames DieNames;

DieNames *die_names_new(GStringChunk *strings);
void die_names_free(DieNames *names);

/* Both strings are NULL if @function has no name. */
Name die_names_function(DieNames *names, Dwarf_Die *function);
