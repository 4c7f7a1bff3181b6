/* Makes private temporary folders, which are removed when this process ends or is killed. */
#pragma once

#include "analysis/error.h"

/* Returns the folder that they are made in: TMPDIR, or else /tmp. */
const char *temp_folder_parent(void);

/* Returns the path of a new, empty folder, inside one that only this user can enter. */
char *temp_folder_make(const char *prefix, GError **error);
