/*
 * The reading cache keeps what was slow to work out while a trace was read: decompressed debug
 * information, and the text of reports.
 *
 * An entry's key is a text that describes all that the entry was made from. A changed file gives
 * another key, so a stale entry is never found, and is removed once newer ones need its room. Each
 * entry ends with a checksum, and a damaged one counts as absent. No failure here is an error.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define READING_CACHE_FILES_MAX 128
#define READING_CACHE_BYTES_MAX (INT64_C(512) << 20)

/* Turns the cache on for this process. The folder must be closed to other users. */
void reading_cache_use(const char *folder);
bool reading_cache_is_on(void);

/*
 * Appends to @key a line that changes whenever the file at @path does, or comes or goes. Returns
 * false if the file has changed since the cache was turned on, or just before. The line may then
 * not stand for what this process has read, and the key must not be used.
 */
bool reading_cache_describe(GString *key, const char *path);

/*
 * Does the same for a file whose build id is in the key too. This ignores its ctime, which changes
 * whenever debuginfod or the binary cache marks the file as used.
 */
bool reading_cache_describe_build(GString *key, const char *path);

/* Returns a descriptor of the entry, whose first *@size bytes are its contents, or else -1. */
int reading_cache_open(const char *key, size_t *size);

/* Adds an entry with the contents of @file, in place of any other with that key. */
void reading_cache_add(const char *key, int file);

/* These two do the same with the contents in memory. The first returns NULL if there is no entry.
 */
GBytes *reading_cache_get_bytes(const char *key);
void reading_cache_add_bytes(const char *key, const void *bytes, size_t size);
