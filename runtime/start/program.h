/*
 * Finds out whether a program that an attached process starts can have this library preloaded.
 * Nobody has chosen to run that program under weft, so it must neither fail nor complain.
 */
#pragma once

#include <stdbool.h>

/*
 * The first two arguments are as for openat(), and an empty @path means @folder itself. With
 * @search, the name is looked up in PATH. It is safe in a vfork child, and keeps errno.
 */
bool program_can_preload(int folder, const char *path, bool search);
