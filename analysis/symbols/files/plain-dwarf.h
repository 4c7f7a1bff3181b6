/*
 * Opens a file's DWARF in a form that is not compressed.
 *
 * libdw would decompress every section into the heap, in each report. For libc's debug file that is
 * 10 MB and 50 ms, of which a report reads a few pages. So weft makes a plain copy, keeps it in the
 * reading cache, and maps it.
 */
#pragma once

#include "analysis/symbols/elf/elf-file.h"

/* @elf was opened from @path, and may be NULL. Returns NULL on failure. */
Dwarf *plain_dwarf_open(Elf *elf, const char *path);
void plain_dwarf_close(Dwarf *dwarf);
