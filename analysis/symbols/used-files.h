/*
 * Tells whether names that were looked up earlier, perhaps by another process, would be the same
 * now. It does so by searching for each binary's files again, so it also notices a file that has
 * appeared since.
 */
#pragma once

#include "analysis/symbols/symbols.h"

/* For each binary: its path, build id and other paths, whether it was loaded, and what was found.
 */
#define USED_FILES_TYPE "a(ayayaaybay)"

/*
 * Returns a new list of the files that @symbols has read, and sets *@bytes to their size. Returns
 * NULL if one of them may have changed while it was being read.
 */
GVariant *used_files_list(Symbols *symbols, uint64_t *bytes);

/* @folders are those for symbols_add_folder(), and end with NULL. @list may be untrusted. */
bool used_files_are_unchanged(GVariant *list, const char *const *folders);
