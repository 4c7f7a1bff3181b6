/* The MD5 sums of source files, which clang puts in DWARF 5's line tables and libdw passes over. */
#pragma once

#include "analysis/symbols/symbols.h"

/*
 * Returns, in hex, those of the files with @path's base name in the unit that holds @address.
 * None, if the compiler gave none.
 */
GPtrArray *source_checksums(Binary *binary, uint64_t address, const char *path);
