/*
 * Loads a binary's symbol table and DWARF, from the binary itself or from the files that it refers
 * to.
 *
 * libdwfl reads the symbol table, because it also finds those in .gnu_debugdata and in the dynamic
 * segment. It keeps a descriptor for each file, so its session is ended at once.
 */
#pragma once

#include "analysis/symbols/elf/symbol-table.h"
#include "analysis/symbols/files/debug-paths.h"
#include "analysis/symbols/files/locator.h"

typedef struct {
	SymbolTable *symbols; /* NULL until debug_files_read_symbols(). It may be empty. */
	Dwarf *dwarf;         /* NULL if there is none. */
	Dwarf *shared;        /* The DWARF that dwz moved out of @dwarf, or NULL. */
	GPtrArray *packages;  /* The .dwp packages whose strings the split units use, or NULL. */
	DebugPaths paths;
} DebugFiles;

/* Finds and opens the files, which is quick. */
void debug_files_init(DebugFiles *files, Elf *elf, const char *path, Locator *locator);
void debug_files_read_symbols(DebugFiles *files, Elf *elf, const char *path);
void debug_files_deinit(DebugFiles *files);
