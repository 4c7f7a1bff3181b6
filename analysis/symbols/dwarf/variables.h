/*
 * Finds a global or static variable in DWARF by its address. Units are read only as far as needed.
 */
#pragma once

#include "analysis/symbols/dwarf/layout.h"

typedef struct Variables Variables;

/* @info must outlast the result. Strings are interned in @strings. */
Variables *variables_new(DebugInfo *info, GStringChunk *strings);
void variables_free(Variables *variables);

/*
 * Fills @place with the unqualified name, file and line of the variable that starts at @address,
 * and returns the layout of its type. Returns NULL if there is no such variable.
 */
const Layout *variables_find(Variables *variables, uint64_t address, DataPlace *place);
