/*
 * Reads the header of a unit's line table, which lists the unit's source files.
 *
 * libdw 0.188 gives those files only after it has decoded and sorted every row of
 * the table, which takes longer than the rest of a small report. It also skips their checksums.
 */
#pragma once

#include <elfutils/libdw.h>
#include <glib.h>
#include <stdbool.h>

#include "analysis/symbols/elf/cursor.h"

#define MD5_SIZE 16

typedef struct {
	struct cursor code;   /* The instructions that produce the rows. */
	struct cursor tables; /* The lists of folders and files. */
	unsigned version;
	uint8_t instruction_size;
	int8_t line_base;
	uint8_t line_range;
	uint8_t opcode_base;
	const uint8_t *operand_counts;
} LineHeader;

/* Each member may be NULL. They point into the debug sections. */
typedef struct {
	const char *folder;
	const char *name;
	const uint8_t *md5;
} LineFile;

/* Returns false if the unit has no line table, or one that is damaged or of an unknown version. */
bool line_header_read(LineHeader *header, Dwarf_Die *unit);

/* Returns a new array with the LineFile for each of the unit's file numbers. It may be empty. */
GArray *line_header_files(Dwarf_Die *unit);
