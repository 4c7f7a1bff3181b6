/*
 * Indexes the functions and variables of an ELF symbol table by address and by name.
 *
 * A symbol covers only the bytes that its size claims. In a stripped file the nearest export before
 * an address is usually some other function, and it is better to give no name than a wrong one.
 */
#pragma once

#include "analysis/symbols/elf/range-map.h"

#include <elfutils/libdwfl.h>
#include <stdbool.h>

typedef struct ElfSymbol {
	const char *name; /* As the linker saw it, without a version. */
	uint64_t start;
	uint64_t end;
	uint64_t owner; /* For a ".cold" part, the start of its function. Otherwise @start. */
	bool global;
	bool weak;
	const struct ElfSymbol *next_alias; /* The next function with the same start and end. */
} ElfSymbol;

typedef struct {
	GPtrArray *all_functions;      /* The ElfSymbol of each function whose size is not zero. */
	GHashTable *functions_by_name; /* Name -> ElfSymbol */
	RangeMap *functions;           /* Address -> the alias that looks most like a public name */
	RangeMap *variables;           /* The same for variables. */
	GStringChunk *names;
	GArray *entries;
} SymbolTable;

/* Copies what it needs, so the table outlasts @module. A NULL module gives an empty table. */
SymbolTable *symbol_table_new(Dwfl_Module *module);
void symbol_table_free(SymbolTable *table);
