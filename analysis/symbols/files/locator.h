/*
 * Finds the files of a build by its build id: in the user's folders, in the system's, or on the
 * servers that DEBUGINFOD_URLS names.
 *
 * A file's name is only a hint. A search by build id returns a file only if the file has that id
 * and the contents that the caller needs.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define SYSTEM_DEBUG_FOLDER "/usr/lib/debug"

typedef struct Locator Locator;

typedef enum {
	NEED_CODE = 1,
	NEED_DWARF = 2,
	NEED_SYMBOLS = 4, /* A full symbol table, and not only the exports. */
} LocatorNeed;

Locator *locator_new(void);
void locator_free(Locator *locator);

/* The folder may have any layout. It is scanned only if the usual file names lead nowhere. */
void locator_add_folder(Locator *locator, const char *folder);

/* These return a path that the caller frees, or NULL. A @build_id is in lower-case hex. */
char *locator_find(Locator *locator, const char *build_id, LocatorNeed need);
char *locator_download(const char *build_id, LocatorNeed need);

/* Searches the user's folders for the file that has a split unit. */
char *locator_find_split(Locator *locator, uint64_t unit_id);

/* Looks for @path below each of the user's folders, as in a sysroot. It needs no build id. */
char *locator_find_mirrored(Locator *locator, const char *path);

/* Returns whether the file at @path has that build id and meets @need. */
bool locator_accepts(const char *path, const char *build_id, LocatorNeed need);
