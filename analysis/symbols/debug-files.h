/*
 * Gathers a binary's symbol table and DWARF, from the file itself or from the files it points to.
 *
 * libdwfl does the search (build id, .gnu_debuglink, dwz's shared file, debuginfod), but it keeps
 * a descriptor on all that it finds. So its session ends at once and only the mappings are kept.
 */
#pragma once

#include "analysis/symbols/symbol-table.h"

typedef struct {
	SymbolTable *symbols; /* Perhaps empty, never NULL. */
	Dwarf *dwarf;         /* NULL if there is none. */
	Dwarf *shared;        /* What dwz moved out of @dwarf, if anything. */
} DebugFiles;

void debug_files_init(DebugFiles *files, Elf *elf, const char *path);
void debug_files_deinit(DebugFiles *files);
