/* Operations on a folder and everything in it. They follow no symbolic link and cross no mount. */
#pragma once

#include <stdbool.h>

/* Succeeds also if @path does not exist. */
bool file_tree_remove(const char *path);

/* Lets everybody read the tree. After that, only the folders above it keep it private. */
bool file_tree_make_readable(const char *path);
