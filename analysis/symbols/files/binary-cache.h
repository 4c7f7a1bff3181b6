/*
 * The cache of binaries: a folder with copies of those that were recorded lately, each under its
 * build id, so that a trace keeps its names after a rebuild has replaced its program.
 *
 * A hard link would cost less than a copy, but `cp new app` rewrites a file in place. Whoever reads
 * a copy checks its build id, and failing to keep one is never an error.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define BINARY_CACHE_FILES_MAX 64
#define BINARY_CACHE_BYTES_MAX (INT64_C(1) << 30)

/*
 * Where the binaries of @user's processes go, or NULL if none are to be kept. Root has a folder for
 * each other user, who can then neither plant a file for root nor ask for somebody else's.
 */
char *binary_cache_folder(uid_t user);

/* The build id of an open file, in hex; NULL if it has none that is long enough to be unique. */
char *binary_cache_read_build_id(int file);

/* Copies @file into @folder, unless it is there already or is not of that build any more. */
void binary_cache_add(const char *folder, const char *build_id, int file);

/* Gives @other_folder the copy that @folder has. */
void binary_cache_share(const char *folder, const char *other_folder, const char *build_id);
