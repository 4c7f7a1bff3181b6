/*
 * Finds the files of a build by its id, wherever they lie: in the user's folders, in the system's,
 * or on the servers that DEBUGINFOD_URLS names. A name is only ever a hint. A file is returned only
 * if it carries the id, and has what is needed.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct Store Store;

typedef enum {
	STORE_CODE = 1,
	STORE_DWARF = 2,
	STORE_SYMBOLS = 4, /* More than the exported ones. */
} StoreNeed;

Store *store_new(void);
void store_free(Store *store);

/* Its layout is of no matter. It is read through only if a guess at a name has failed. */
void store_add_folder(Store *store, const char *folder);

/* Each of these returns a path, or NULL. A @build_id is in lower-case hex. */
char *store_find(Store *store, const char *build_id, StoreNeed need);
char *store_download(const char *build_id, StoreNeed need);

/* The file that has a split unit, in the user's folders. */
char *store_find_split(Store *store, uint64_t unit_id);

/* For a file without a build id: @path within a folder that mirrors a root. */
char *store_find_mirrored(Store *store, const char *path);

/* Whether @path would do as an answer. */
bool store_accepts(const char *path, const char *build_id, StoreNeed need);
