/*
 * The layout of an archive, which is the same when it is unpacked:
 *
 *   weft-archive/traces/1/...    a copy of each trace folder that was given
 *   weft-archive/symbols/...     binaries and debug files, laid out as --symbols expects
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define LAYOUT_ROOT "weft-archive"
#define LAYOUT_MARKER ".weft-archive"
#define LAYOUT_TRACES "traces"
#define LAYOUT_SYMBOLS "symbols"

/* If @folder is an unpacked archive, adds its trace and symbol folders and returns true. */
bool layout_read(const char *folder, GPtrArray *traces, GPtrArray *symbols);
