/* Names the member or element of a variable that lies at an offset, as in "grid[1][2].guard". */
#pragma once

#include "analysis/symbols/dwarf/layout.h"

/*
 * @place holds the name of a variable with this @layout, and an offset in that variable. Appends
 * members and indices to the name as far as the layout allows, sets the pattern, and reduces the
 * offset to what remains.
 */
void member_path_extend(DataPlace *place, const Layout *layout, GStringChunk *strings);
