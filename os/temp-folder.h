/* Private temporary folders, which go away with this process however that ends. */
#pragma once

#include "analysis/error.h"

/* The folder that they are made in. */
const char *temp_folder_parent(void);

/* Returns the path of a new, empty folder, inside one that only this user can enter. */
char *temp_folder_make(const char *prefix, GError **error);
