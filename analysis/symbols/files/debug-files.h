/*
 * Loads a binary's symbol table and DWARF, from the binary itself or from the files that it refers
 * to.
 *
 * If the locator does not find a separate debug file, libdwfl looks for it through .gnu_debuglink
 * and debuginfod. libdwfl keeps a descriptor for each file that it finds, so its session is ended
 * at once and only the mappings are kept.
 */
#pragma once

#include "analysis/symbols/elf/symbol-table.h"
#include "analysis/symbols/files/debug-paths.h"
#include "analysis/symbols/files/locator.h"

typedef struct {
	SymbolTable *symbols; /* It may be empty, but is never NULL. */
	Dwarf *dwarf;         /* NULL if there is none. */
	Dwarf *shared;        /* The DWARF that dwz moved out of @dwarf, or NULL. */
	GPtrArray *packages;  /* The .dwp packages whose strings the split units use, or NULL. */
	DebugPaths paths;
} DebugFiles;

void debug_files_init(DebugFiles *files, Elf *elf, const char *path, Locator *locator);
void debug_files_deinit(DebugFiles *files);
