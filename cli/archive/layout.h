/*
 * The layout of an archive, which is the same when it is unpacked:
 *
 *   weft-archive/.weft-archive   an empty marker file, ARCHIVE_MARKER_NAME
 *   weft-archive/traces/1/...    a copy of each trace folder that was given
 *   weft-archive/symbols/...     binaries and debug files, laid out as --symbols expects
 */
#pragma once

#include "privileges/read-access.h"

#define LAYOUT_ROOT "weft-archive"
#define LAYOUT_TRACES "traces"
#define LAYOUT_SYMBOLS "symbols"

/* If @folder is an unpacked archive, adds its trace and symbol folders and returns true. */
bool layout_read(const char *folder, GPtrArray *traces, GPtrArray *symbols);
