/*
 * Unpacks an archive into a private temporary folder, which goes away with this process however
 * that ends. An archive is untrusted: only plain files and folders come out, and only in there.
 */
#pragma once

#include "analysis/error.h"

/* Whether @path is a file that starts as a tar file does, compressed or not. */
bool unpack_is_archive(const char *path);

/* Returns the folder. */
char *unpack(const char *path, GError **error);
