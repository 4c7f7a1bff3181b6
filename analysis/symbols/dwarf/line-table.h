/*
 * Finds the source line of an address in a unit's line table.
 *
 * A table is a list of sequences, each for one stretch of code. Sequences can overlap: the linker
 * moves those of the code that it discards to address zero, and lays those of functions that it
 * folds on top of each other. libdw sorts the rows of all sequences into one list, after which they
 * cannot be told apart. So the table is decoded here, and only the files' names come from libdw.
 */
#pragma once

#include <elfutils/libdw.h>
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct LineTable LineTable;

typedef struct {
	uint64_t address;
	unsigned file; /* An index for dwarf_filesrc(). */
	unsigned line;
} LineRow;

/* Never fails. Sequences that start below @code_start are of discarded code, and are left out. */
LineTable *line_table_new(Dwarf_Die *unit, uint64_t code_start);
void line_table_free(LineTable *table);

/* NULL if there is none. Among folded functions, takes the one that starts nearest @function_line.
 */
const LineRow *line_table_find(LineTable *table, uint64_t address, unsigned function_line);

/* Whether several sequences cover @address. */
bool line_table_is_shared_at(LineTable *table, uint64_t address);

/*
 * Returns the MD5 sums, in hex, of the source files that have the base name of @path, in the unit
 * that covers @address. clang writes them in DWARF 5, and libdw skips them. The array is empty if
 * the compiler wrote none, or if @dwarf is NULL.
 */
GPtrArray *line_table_checksums(Dwarf *dwarf, uint64_t address, const char *path);
