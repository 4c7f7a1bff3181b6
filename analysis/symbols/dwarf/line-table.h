/*
 * Finds the source line of an address in a unit's line table, and the checksums of its source
 * files.
 *
 * A table is a list of sequences, each for one contiguous range of code. Sequences can overlap: the
 * linker moves those of discarded code to address zero, and gives those of folded functions the
 * same addresses. libdw sorts the rows of all sequences into one list, after which they cannot be
 * told apart. So this module decodes the table itself.
 */
#pragma once

#include <elfutils/libdw.h>
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct LineTable LineTable;

typedef struct {
	uint64_t address;
	unsigned file; /* An index into line_header_files(). */
	unsigned line;
} LineRow;

/*
 * Never fails. Sequences that start below @code_start belong to discarded code, and are left out.
 */
LineTable *line_table_new(Dwarf_Die *unit, uint64_t code_start);
void line_table_free(LineTable *table);

/*
 * Returns the row for @address, or NULL. If folded functions share the address, the row is from the
 * sequence whose first line is the closest at or after @function_line.
 */
const LineRow *line_table_find(LineTable *table, uint64_t address, unsigned function_line);

/* Returns whether several folded functions have a sequence at @address. */
bool line_table_is_shared_at(LineTable *table, uint64_t address);

/*
 * Returns the MD5 sums, in hex, of the source files that have the base name of @path, in the unit
 * that covers @address. clang writes them in DWARF 5, and libdw skips them. The array is empty if
 * the compiler wrote none, or if @dwarf is NULL.
 */
GPtrArray *line_table_checksums(Dwarf *dwarf, uint64_t address, const char *path);
