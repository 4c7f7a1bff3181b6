/*
 * What an archive holds, packed or not:
 *
 *   weft-archive/traces/1/...    each folder that was given, as it was
 *   weft-archive/symbols/...     a folder such as --symbols takes
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define LAYOUT_ROOT "weft-archive"
#define LAYOUT_MARKER ".weft-archive"
#define LAYOUT_TRACES "traces"
#define LAYOUT_SYMBOLS "symbols"

/* If @folder is an unpacked archive, adds its folders to the lists and returns true. */
bool layout_read(const char *folder, GPtrArray *traces, GPtrArray *symbols);
