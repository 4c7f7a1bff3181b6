/*
 * Names the global or static variable at an address, down to the member or element that lies there,
 * as in "grid[1][2].guard". Units are read only as far as needed.
 */
#pragma once

#include "analysis/symbols/dwarf/debug-info.h"

typedef struct Variables Variables;

/* @info must outlast the result. Strings are interned in @strings. */
Variables *variables_new(DebugInfo *info, GStringChunk *strings);
void variables_free(Variables *variables);

/*
 * @place has the name of the @symbol that starts at @start, and an offset in it. If DWARF describes
 * that variable, this adds its file and line, extends the name by members and indices as far as its
 * type allows, and reduces the offset to what remains.
 */
void variables_describe(Variables *variables, const char *symbol, uint64_t start, DataPlace *place);
