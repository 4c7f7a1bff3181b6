/*
 * The binary cache is a folder with copies of the binaries that were recorded recently, each named
 * by its build id. It lets a trace keep its symbols after a rebuild has replaced the program.
 *
 * A hard link would cost less than a copy, but `cp new app` rewrites a file in place. Readers check
 * the build id of a copy, and a failure to cache a binary is never an error.
 */
#pragma once

#include <glib.h>
#include <stdint.h>
#include <sys/types.h>

#define BINARY_CACHE_FILES_MAX 64
#define BINARY_CACHE_BYTES_MAX (INT64_C(1) << 30)

/*
 * Returns the folder for the binaries of @user's processes, or NULL if the cache is turned off.
 * Root has a separate folder for each other user, so that a user can neither plant a file for root
 * nor read another user's binaries.
 */
char *binary_cache_folder(uid_t user);

/* Returns the build id of an open file in hex, or NULL if it has none long enough to be unique. */
char *binary_cache_read_build_id(int file);

/* Copies @file into @folder, unless it is there already or its build id has changed. */
void binary_cache_add(const char *folder, const char *build_id, int file);

/* Makes a hard link in @other_folder to the copy in @folder. */
void binary_cache_share(const char *folder, const char *other_folder, const char *build_id);
