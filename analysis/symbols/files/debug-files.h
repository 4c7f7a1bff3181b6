/*
 * Gathers a binary's symbol table and DWARF, from the file itself or from the files it points to.
 *
 * What the store lacks, libdwfl looks for (.gnu_debuglink, debuginfod), but it keeps a descriptor
 * on all that it finds. So its session ends at once and only the mappings are kept.
 */
#pragma once

#include "analysis/symbols/elf/symbol-table.h"
#include "analysis/symbols/files/debug-paths.h"
#include "analysis/symbols/files/locator.h"

typedef struct {
	SymbolTable *symbols; /* Perhaps empty, never NULL. */
	Dwarf *dwarf;         /* NULL if there is none. */
	Dwarf *shared;        /* What dwz moved out of @dwarf, if anything. */
	GPtrArray *packages;  /* What the split units of @dwarf borrow from, if anything. */
	DebugPaths paths;
} DebugFiles;

void debug_files_init(DebugFiles *files, Elf *elf, const char *path, Locator *locator);
void debug_files_deinit(DebugFiles *files);
