/* A trace as files. */
#pragma once

#include <glib.h>
#include <stdint.h>

/*
 * Adds to @found each folder under @path that holds a CTF trace. LTTng writes one for each host,
 * user, word size and rotation.
 */
void folder_find_traces(const char *path, GPtrArray *found);

uint64_t folder_size(const char *path);

/* As in "90 KiB". */
char *folder_format_size(uint64_t bytes);
