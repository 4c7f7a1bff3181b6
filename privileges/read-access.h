/*
 * Lets a process go on reading what it has opened as root, after it has given up root.
 *
 * A path through /proc/self/fd bypasses the permissions of the folders above a file, but not those
 * of the file itself. So whatever the reader does not own is first copied to a temporary folder
 * that only root can reach by its path, and is made readable there.
 */
#pragma once

#include "privileges/safe-path.h"

/* The file that marks a folder as an unpacked archive. */
#define ARCHIVE_MARKER_NAME ".weft-archive"

/* Returns a path to the open @file itself. The path is valid until this process ends. */
char *read_access_by_descriptor(int file);

/* Makes everything in a temporary folder readable, and returns such a path to the folder. */
char *read_access_to_temp_folder(const char *folder, GError **error);

/* Returns a path by which @reader can read a file, or the traces in a folder. It may be a copy. */
char *read_access_grant(uid_t reader, const SafePath *source, GError **error);
