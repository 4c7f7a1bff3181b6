/*
 * Names what a call waited for. It opens nothing, and so takes no descriptor from the program. The
 * functions may change errno.
 */
#pragma once

#include <sys/types.h>

#include "runtime/blocking/file-table.h"

/* Reads the descriptor's link in /proc, as readlink() does. */
ssize_t object_read_link(int descriptor, char *buffer, size_t size);

void object_set(struct object_name *name, enum object_format format, const void *bytes,
		size_t size);

/* Names a descriptor by its path or its peer. It leaves @name alone if it cannot. Guard held. */
void object_name_file(struct object_name *name, struct arena_thread *slot, int descriptor,
		      const struct open_file *file);
