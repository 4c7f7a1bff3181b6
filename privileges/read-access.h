/*
 * Lets a process go on reading what root has opened, after it has given up root.
 *
 * A path through /proc/self/fd passes over the folders above a file, but not over the file's own
 * permissions. So what the reader does not own is first copied, and made readable, inside a
 * temporary folder that only root can enter.
 */
#pragma once

#include "privileges/safe-path.h"

/* The file that marks a folder as an unpacked archive. */
#define ARCHIVE_MARKER_NAME ".weft-archive"

/* Returns a path to the very same file, good for the rest of this process's life. */
char *read_access_by_descriptor(int file);

/* The same for a private folder of root's, in which everything is first made readable. */
char *read_access_to_temp_folder(const char *folder, GError **error);

/* Returns a path by which @reader can read a file, or the traces in a folder. */
char *read_access_grant(uid_t reader, const SafePath *source, GError **error);
