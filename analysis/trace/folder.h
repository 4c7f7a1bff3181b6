/* Finds the traces below a folder, and measures their size on the disk. */
#pragma once

#include <fts.h>
#include <glib.h>
#include <stdint.h>

typedef FTS FolderWalk;

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FolderWalk, fts_close)

/* Starts a walk for fts_read() that follows no link below @path. Returns NULL on failure. */
FolderWalk *folder_walk(const char *path);

/*
 * Adds to @found each folder under @path that holds a CTF trace, unless it is there already. LTTng
 * writes one such folder for each host, user, word size and rotation.
 */
void folder_find_traces(const char *path, GPtrArray *found);

uint64_t folder_size(const char *path);

/* Returns text such as "90 KiB". The caller frees it. */
char *folder_format_size(uint64_t bytes);
