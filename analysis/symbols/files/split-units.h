/* The split DWARF of a program that was built with -gsplit-dwarf, wherever it is now. */
#pragma once

#include "analysis/symbols/files/locator.h"

#include <elfutils/libdw.h>

typedef struct {
	GPtrArray *paths;    /* Of the files that were found. */
	GPtrArray *packages; /* The .dwp files among them, which must outlast the Dwarf. */
	unsigned missing;    /* The units that are in none. */
} SplitUnits;

/*
 * Has libdw read each unit's file. It may be where the build left it, in @store, beside
 * @debug_path, which is the file of @dwarf, or in a package that is named after either path.
 */
SplitUnits split_units_link(Dwarf *dwarf, const char *binary_path, const char *debug_path,
			    Locator *locator);
