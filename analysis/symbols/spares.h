/*
 * Keeps the binaries of recent recordings in the user's cache, each under its build id, so that
 * a trace can be compared with a later one after a rebuild has replaced its program.
 *
 * A linker removes its output before writing it, so a hard link keeps the old file at no cost.
 * Whoever reads a spare checks its build id, and failing to keep one is never an error.
 */
#pragma once

#include <glib.h>

/* NULL if the user wants none kept. */
char *spares_folder(void);

/* @paths has the path of each build id, which is in hex. */
void spares_keep(GHashTable *paths);
