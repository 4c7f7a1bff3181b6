/* Finds where the compiler has inlined the wanted functions. No patch sees those calls. */
#pragma once

#include "analysis/symbols/binary.h"
#include "planner/patterns.h"

/* Adds a note for each such function, as session/planner.h describes. It needs DWARF. */
void inlined_add_notes(Binary *binary, Patterns *patterns, GVariantBuilder *notes);
