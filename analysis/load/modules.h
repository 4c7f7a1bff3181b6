/* The binaries that a trace refers to, whichever report is asked of it. */
#pragma once

#include "analysis/error.h"
#include "analysis/symbols/symbols.h"

/* Makes a Binary in @symbols for each that the traces under @folders name. */
bool modules_read(const char *const *folders, Symbols *symbols, GError **error);
