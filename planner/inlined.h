/* Finds where the compiler has inlined the wanted functions. No patch sees those calls. */
#pragma once

#include "analysis/symbols/binary.h"
#include "weft/patch.h"

typedef struct {
	enum patch_kind kind;
	/* It may add to *@watches, as patterns_match() does. */
	bool (*is_wanted)(Name name, uint32_t *watches, void *data);
	/* Unless it is NULL, it picks the functions in which a copy does not matter. */
	bool (*is_ignored_container)(Name name, void *data);
	void *data;
} InlinedFilter;

/* Adds a note for each such function, as session/planner.h describes. It needs DWARF. */
void inlined_add_notes(Binary *binary, const InlinedFilter *filter, GVariantBuilder *notes);
