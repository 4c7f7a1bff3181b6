/* Writes an archive. A regular file gets its final name only once it is complete. */
#pragma once

#include <stdint.h>

#include "analysis/error.h"

typedef struct Pack Pack;

/* The extension of @path chooses the compression: .tar, .gz, .tgz or .xz, and otherwise zstd. */
Pack *pack_new(const char *path, GError **error);

/* @name is relative to the archive's root. Does nothing if that name has been added already. */
bool pack_add_file(Pack *pack, const char *name, const char *path, GError **error);

/* Adds only regular files and folders, so symbolic links are left out. */
bool pack_add_folder(Pack *pack, const char *name, const char *path, GError **error);

/* Sets *@bytes to the compressed size. */
bool pack_finish(Pack *pack, uint64_t *bytes, GError **error);

/* Also removes the temporary file of an archive that was not finished. */
void pack_free(Pack *pack);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pack, pack_free)
