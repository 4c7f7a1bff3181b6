/* Finds the build id and the path of the file that an object was loaded from. It is signal-safe. */
#pragma once

#include "unwind/find-object.h"

/* Returns the size of the build id, or 0 if there is none that fits. */
size_t module_file_build_id(const struct dl_find_object *object, uint8_t *id, size_t capacity);

/* Asks the kernel for the absolute path, without a final NUL. Returns its length, or 0. */
size_t module_file_resolve(const struct dl_find_object *object, char *path, size_t capacity);
