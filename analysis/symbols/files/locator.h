/*
 * Finds the files of a build by its id, wherever they lie: in the user's folders, in the system's,
 * or on the servers that DEBUGINFOD_URLS names. A name is only ever a hint. A file is returned only
 * if it carries the id, and has what is needed.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct Locator Locator;

typedef enum {
	NEED_CODE = 1,
	NEED_DWARF = 2,
	NEED_SYMBOLS = 4, /* More than the exported ones. */
} LocatorNeed;

Locator *locator_new(void);
void locator_free(Locator *locator);

/* Its layout is of no matter. It is read through only if a guess at a name has failed. */
void locator_add_folder(Locator *locator, const char *folder);

/* Each of these returns a path, or NULL. A @build_id is in lower-case hex. */
char *locator_find(Locator *locator, const char *build_id, LocatorNeed need);
char *locator_download(const char *build_id, LocatorNeed need);

/* The file that has a split unit, in the user's folders. */
char *locator_find_split(Locator *locator, uint64_t unit_id);

/* For a file without a build id: @path within a folder that mirrors a root. */
char *locator_find_mirrored(Locator *locator, const char *path);

/* Whether @path would do as an answer. */
bool locator_accepts(const char *path, const char *build_id, LocatorNeed need);
