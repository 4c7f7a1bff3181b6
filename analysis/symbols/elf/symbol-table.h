/*
 * Indexes the functions and variables of an ELF symbol table by address and by name.
 *
 * A symbol covers only the bytes that its size claims. In a stripped file the nearest export before
 * an address is usually some other function, and it is better to give no name than a wrong one.
 */
#pragma once

#include <elfutils/libdwfl.h>
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct SymbolTable SymbolTable;

typedef struct ElfSymbol {
	const char *name; /* As the linker saw it, without a version. */
	uint64_t start;
	uint64_t end;
	uint64_t owner; /* For a ".cold" part, the start of its function. Otherwise @start. */
	bool global;
	bool weak;
	const struct ElfSymbol *next_alias; /* The next function with the same start and end. */
} ElfSymbol;

/* Copies what it needs, so the table outlasts @module. A NULL module gives an empty table. */
SymbolTable *symbol_table_new(Dwfl_Module *module);
void symbol_table_free(SymbolTable *table);

/* Among aliases, these return the one that looks most like a public name. */
const ElfSymbol *symbol_table_function_at(SymbolTable *table, uint64_t address);
const ElfSymbol *symbol_table_variable_at(SymbolTable *table, uint64_t address);

/* Returns an array of pointers to the ElfSymbol of each function whose size is not zero. */
const GPtrArray *symbol_table_functions(SymbolTable *table);

bool symbol_table_has_function(SymbolTable *table, const char *name);
