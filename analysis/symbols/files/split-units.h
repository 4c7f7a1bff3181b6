/* Finds the split DWARF of a program that was built with -gsplit-dwarf, even if the files moved. */
#pragma once

#include "analysis/symbols/files/debug-paths.h"
#include "analysis/symbols/files/locator.h"

#include <elfutils/libdw.h>

/*
 * Finds the file of each split unit, makes libdw read it, and records it in @paths. The file may be
 * where the build left it, in a package that is named after either path, beside @debug_path (the
 * file of @dwarf), or in the folders of @locator. Returns the .dwp packages among the files, which
 * must outlast @dwarf.
 */
GPtrArray *split_units_link(Dwarf *dwarf, const char *binary_path, const char *debug_path,
			    Locator *locator, DebugPaths *paths);
