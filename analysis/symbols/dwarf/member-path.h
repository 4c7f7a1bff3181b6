/*
 * Spells the way from a variable to the lock inside it, as in "grid[1][2].guard".
 */
#pragma once

#include "analysis/symbols/dwarf/layout.h"

/*
 * @place holds the name of a variable with this @layout, and an offset in it. Extends the name as
 * far as the layout reaches, sets the pattern, and leaves the rest of the offset.
 */
void member_path_extend(DataPlace *place, const Layout *layout, GStringChunk *strings);
