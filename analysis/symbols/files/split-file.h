/*
 * Reads a file of split DWARF: a .dwo file, an object file from -gsplit-dwarf=single, or a .dwp
 * package, which holds the units of a whole program.
 */
#pragma once

#include "analysis/symbols/elf/cursor.h"
#include "analysis/symbols/elf/elf-file.h"

/* A package's index is a table with a row for each unit and a column for each section. */
typedef struct {
	unsigned version;
	uint64_t columns;
	uint64_t rows;
	struct cursor table; /* The kinds of the sections, then the offsets, then the sizes. */
} PackageIndex;

typedef struct {
	char *path;
	Elf *elf;
	bool is_plain;      /* libdw can read the file as it is. */
	GHashTable *units;  /* Pointer to a unit's id -> its row in @index, counted from 1 */
	PackageIndex index; /* All zeroes unless the file is a package. */
} SplitFile;

/* Returns NULL unless @path is such a file. */
SplitFile *split_file_open(const char *path);
void split_file_free(SplitFile *file);

bool split_file_is_package(const SplitFile *file);
bool split_file_has(const SplitFile *file, uint64_t unit_id);

/* Makes a plain .dwo file in memory that has this unit. Returns its descriptor, or -1. */
int split_file_extract(const SplitFile *file, uint64_t unit_id);

/*
 * The units of a package share one string section, which is too large to copy for each unit. So an
 * extracted file has a hole in its place. Call this after libdw has opened that file, to point it
 * at the package's strings. @file must outlast @extract.
 */
void split_file_share_strings(const SplitFile *file, Dwarf *extract);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(SplitFile, split_file_free)
