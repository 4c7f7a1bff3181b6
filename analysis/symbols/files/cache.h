/*
 * weft's cache has several folders: see binary-cache.h and reading-cache.h. In each, a file's name
 * is a key in hex. A file is written as "KEY.PID", and is renamed once it is complete.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Returns the path of a folder in the cache, or NULL if the cache is turned off. */
char *cache_path(const char *name);

/* Copies the first @size bytes of a file, unless that would leave the disk nearly full. */
bool cache_copy(int from, int to, off_t size);

/* Removes the files with the oldest ctime, until the folder is within both limits. */
void cache_prune(const char *folder, unsigned files_max, int64_t bytes_max);
