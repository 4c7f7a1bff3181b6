/*
 * What is kept of one executable or library. It is read in two steps, each when first needed: the
 * file itself, which symbols.c finds cheaply, and then its debug information, which binary.c may
 * have to fetch and decompress.
 */
#pragma once

#include "analysis/symbols/dwarf/variables.h"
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
	DebugInfo *debug_info; /* NULL if there is no DWARF, and so is @variables. */
	Variables *variables;
	Imports *imports;
	Icf *icf;
	Dwarf_CFI *unwind_data;
	GHashTable *places;     /* Address -> Answer */
	GHashTable *is_wrapper; /* A function -> whether it is a lock wrapper */
};

/* Returns whether a file of the recorded build was found. */
bool binary_open(Binary *binary);

/* Does the same, and then also reads the symbol table and the DWARF. */
bool binary_load(Binary *binary);

/* Reads the machine code when first asked. NULL if there is no file. */
Imports *binary_imports(Binary *binary);
