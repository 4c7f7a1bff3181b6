/*
 * What is kept of one executable or library. It is read in two steps, each when first needed: the
 * file itself, which symbols.c finds cheaply, and then its debug information, which binary.c may
 * have to fetch and decompress.
 */
#pragma once

#include "analysis/symbols/dwarf/debug-info.h"
#include "analysis/symbols/elf/imports.h"
#include "analysis/symbols/files/debug-files.h"
#include "analysis/symbols/icf.h"

struct Binary {
	Symbols *symbols;
	GStringChunk *strings; /* This and the store are those of @symbols. */
	Locator *locator;
	const char *path; /* The bytes to open, which need not be UTF-8. */
	const char *build_id;

	bool opened;
	bool changed;
	const char *found_at;
	Elf *elf; /* NULL if missing or changed. */

	DebugFiles files;
	DebugInfo *debug_info;
	Imports *imports;
	Icf *icf;
	Dwarf_CFI *unwind_data;
	GHashTable *answers;  /* Address -> Answer */
	GHashTable *wrappers; /* A function -> whether it is a lock wrapper */
};

/* Returns whether a file of the recorded build was found. */
bool binary_open(Binary *binary);

/* Reads the machine code when first asked. NULL if there is no file. */
Imports *binary_imports(Binary *binary);
