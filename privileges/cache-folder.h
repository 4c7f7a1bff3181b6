/* Opens the folders of the cache of binaries. Under sudo, HOME may be another user's. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Returns a descriptor for the folder with @user's binaries, or -1 if there is none to trust. */
int cache_folder_open(uid_t user, bool create);
