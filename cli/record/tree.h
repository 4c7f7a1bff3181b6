#pragma once

#include <stdbool.h>

/* Removes a folder and all in it, following no link or mount. One that is not there is no error. */
bool tree_remove(const char *path);
