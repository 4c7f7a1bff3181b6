#pragma once

#include <stdbool.h>

/* Removes a folder and all in it, following no link or mount. One that is not there is no error. */
bool file_tree_remove(const char *path);

/* Lets everybody read a folder and all in it. Only the folders above it then keep it private. */
bool file_tree_make_readable(const char *path);
