/*
 * Defines the state of one executable or library, for the modules that answer queries about it.
 *
 * A binary is read in two steps, each when it is first needed. binary_open() in symbols.c finds the
 * file, which is usually cheap. binary_load() reads the debug information, which may have to be
 * downloaded and decompressed.
 */
#pragma once

#include "analysis/symbols/dwarf/variables.h"
#include "analysis/symbols/elf/imports.h"
#include "analysis/symbols/files/debug-files.h"
#include "analysis/symbols/icf.h"

struct Binary {
	Symbols *symbols;
	GStringChunk *strings; /* This and @locator belong to @symbols. */
	Locator *locator;
	const char *path; /* As recorded. It need not be UTF-8. */
	const char *build_id;
	const char *valid_path;
	const char *name; /* The last part of @valid_path. */

	bool opened;
	bool changed;
	const char *found_at;
	Elf *elf; /* NULL if missing or changed. */

	bool has_files;
	DebugFiles files;
	DebugInfo *debug_info; /* NULL if there is no DWARF, and so is @variables. */
	Variables *variables;
	Imports *imports;
	Icf *icf;
	Dwarf_CFI *unwind_data;
	GHashTable *places;     /* Address -> GArray of CodePlace */
	GHashTable *is_wrapper; /* A function's DIE or ElfSymbol -> whether it is a lock wrapper */
	GHashTable *lacks_frame_pointer; /* Address -> the answer for it */
	GHashTable *jit_addresses;       /* It is NULL except in the binary of jit-code.h. */
};

/* Returns whether a file of the recorded build was found. */
bool binary_open(Binary *binary);

/* Does the same, and then also finds its debug files. */
bool binary_find_files(Binary *binary);

/* Returns the other paths at which its build was seen, or NULL. */
const GPtrArray *binary_other_paths(const Binary *binary);

/* Finds the files, and then reads the symbol table and the DWARF. */
bool binary_load(Binary *binary);

/* Loads the binary, and returns the symbol of the function at @address or NULL. */
const ElfSymbol *binary_symbol_at(Binary *binary, uint64_t address);

/* Indexes the imports on first use. Returns NULL if the file was not found. */
Imports *binary_imports(Binary *binary);
