/*
 * A file of split DWARF: a .dwo file, an object file of -gsplit-dwarf=single, or a .dwp package,
 * which holds the units of a whole program.
 */
#pragma once

#include "analysis/symbols/elf/elf-file.h"

typedef struct SplitFile SplitFile;

/* Returns NULL unless @path is such a file. */
SplitFile *split_file_open(const char *path);
void split_file_free(SplitFile *file);

const char *split_file_path(const SplitFile *file);
bool split_file_is_package(const SplitFile *file);
bool split_file_has(const SplitFile *file, uint64_t unit_id);

/* Its keys point to the ids of its units. */
GHashTable *split_file_units(const SplitFile *file);

/* Whether libdw can read it as it is. */
bool split_file_is_plain(const SplitFile *file);

/* Returns the descriptor of a plain .dwo file in memory that has this unit, or -1. */
int split_file_extract(const SplitFile *file, uint64_t unit_id);

/*
 * A package's units share their strings, which are too large to copy for each. So an extract has a
 * hole in their place, and this fills it once libdw has opened it. @file must outlast @extract.
 */
void split_file_lend_strings(const SplitFile *file, Dwarf *extract);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(SplitFile, split_file_free)
