/*
 * Finds a binary's separate debug file by its name, in the places where gdb looks.
 *
 * libdwfl can do this, but then decompresses the whole file, and blocks for ever on a FIFO.
 */
#pragma once

#include "analysis/symbols/elf/elf-file.h"

/* @binary was opened from @path. Returns a path that the caller frees, or NULL. */
char *debug_link_find(Elf *binary, const char *path);
