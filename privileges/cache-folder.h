/*
 * Opens the folders of weft's cache. Under sudo, HOME may belong to another user, so root
 * checks a folder before it trusts it.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Returns a descriptor for the folder with @user's binaries, or -1 if there is none to trust. */
int cache_folder_open(uid_t user, bool create);

/* Does the same for this user's reading cache, and creates it if need be. */
int cache_folder_open_for_reading(void);
