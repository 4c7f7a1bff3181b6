/* Finds the split DWARF of a program that was built with -gsplit-dwarf, even if the files moved. */
#pragma once

#include "analysis/symbols/files/locator.h"

#include <elfutils/libdw.h>

typedef struct {
	GPtrArray *paths;    /* The paths of the files that were found. */
	GPtrArray *packages; /* The SplitFile of each .dwp package. They must outlast the Dwarf. */
	unsigned missing;    /* The number of units that were not found. */
} SplitUnits;

/*
 * Finds the file of each split unit and makes libdw read it. The file may be where the build left
 * it, in a package that is named after either path, beside @debug_path (the file of @dwarf), or in
 * the folders of @locator.
 */
SplitUnits split_units_link(Dwarf *dwarf, const char *binary_path, const char *debug_path,
			    Locator *locator);
