/* The .dwo files of a program that was built with -gsplit-dwarf, wherever they are now. */
#pragma once

#include "analysis/symbols/store.h"

#include <elfutils/libdw.h>

/*
 * Has libdw read each unit's file, if that is no longer where the build left it. It may be in
 * @store, or beside @path, the file of @dwarf. Returns the paths of those found; *@missing counts
 * the others.
 */
GPtrArray *split_units_link(Dwarf *dwarf, const char *path, Store *store, unsigned *missing);

/* Where the build left the file of @unit, which libdw would open. NULL if it is not split. */
char *split_units_built_path(Dwarf_Die *unit);
