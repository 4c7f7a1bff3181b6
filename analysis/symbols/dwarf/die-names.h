/*
 * Names the function that a DIE describes.
 *
 * The linkage name says it all, but gcc gives none to a C++ function that other files cannot see:
 * one that is static, in an anonymous namespace, in a lambda, or a template applied to one. Such
 * a name is put together from the scopes around the declaration, in the demangler's style. The
 * ELF symbol would not do: an inlined copy has none, and every copy must have the same name.
 */
#pragma once

#include "analysis/symbols/dwarf/die.h"
#include "analysis/symbols/names/name.h"

typedef struct DieNames DieNames;

DieNames *die_names_new(GStringChunk *strings);
void die_names_free(DieNames *names);

/* Both strings are NULL if @function has no name. */
Name die_names_function(DieNames *names, Dwarf_Die *function);
