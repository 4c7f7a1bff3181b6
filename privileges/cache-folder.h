/*
 * Opens the folders of the binary cache. Under sudo, HOME may belong to another user, so root
 * checks a folder before it trusts it.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Returns a descriptor for the folder with @user's binaries, or -1 if there is none to trust. */
int cache_folder_open(uid_t user, bool create);
