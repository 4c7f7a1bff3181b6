/*
 * Unpacks an archive into a private temporary folder, which is removed however this process ends.
 * An archive is untrusted, so only regular files and folders are extracted, and only below there.
 */
#pragma once

#include "analysis/error.h"

/* Whether @path is a regular file with the magic number of tar, zstd, gzip or xz. */
bool unpack_is_archive(const char *path);

/* Returns the path of the temporary folder, or NULL. */
char *unpack(const char *path, GError **error);
